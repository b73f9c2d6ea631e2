import { MAX_NESTING } from '@troupe/protocol/call/query';
import { Unpackr } from 'msgpackr';
import { unreadable } from './invalid-input.js';

const TIMESTAMP = 0xff;
/** How msgpackr's own clients send `undefined`. */
const UNDEFINED = 0;

/** From 0xc4 on: the bytes that give a length, what that length counts, and a fixed size. */
type Layout = readonly [lengthBytes: number, counts: 'bytes' | 'ext' | 'items' | 'pairs', number];
const sized = (counts: Layout[1], ...widths: number[]): Layout[] =>
  widths.map((width) => [width, counts, 0]);
const fixed = (counts: Layout[1], ...sizes: number[]): Layout[] =>
  sizes.map((size) => [0, counts, size]);
const LAYOUTS: readonly Layout[] = [
  ...sized('bytes', 1, 2, 4),
  ...sized('ext', 1, 2, 4),
  ...fixed('bytes', 4, 8, 1, 2, 4, 8, 1, 2, 4, 8),
  ...fixed('ext', 1, 2, 4, 8, 16),
  ...sized('bytes', 1, 2, 4),
  ...sized('items', 2, 4),
  ...sized('pairs', 2, 4),
];

const unpackr = new Unpackr({
  useRecords: false,
  mapsAsObjects: true,
  // Numbers where they are exact, and BigInts past that. The typings leave this mode out.
  int64AsType: 'auto' as 'number',
  copyBuffers: true,
});

export function parseMsgpack(body: Uint8Array): unknown {
  try {
    const bytes = Buffer.from(body.buffer, body.byteOffset, body.length);
    checkStructure(bytes);
    return unpackr.unpack(bytes);
  } catch (error) {
    throw unreadable('msgpack', (error as Error).message);
  }
}

/**
 * msgpackr trusts its input: it allocates by claimed lengths, recurses without a limit, and has
 * extensions that build cycles and objects of any class. This walk lets through only plain data
 * that is really there.
 */
function checkStructure(bytes: Buffer): void {
  const outer: number[] = [];
  let awaited = 1;
  let at = 0;
  while (awaited > 0) {
    const token = bytes[at++];
    if (token === undefined) throw new SyntaxError('It ends in the middle of a value');
    if (token === 0xc1) throw new SyntaxError(`Byte ${at - 1} is 0xc1, which has no meaning`);
    awaited--;
    let children: number | undefined;
    if (token >= 0x80 && token < 0xa0) children = (token & 0x0f) * (token < 0x90 ? 2 : 1);
    else if (token >= 0xa0 && token < 0xc0) at += token & 0x1f;
    else if (token >= 0xc4 && token < 0xe0) {
      const [width, counts, size] = LAYOUTS[token - 0xc4] as Layout;
      const length = width > 0 && at + width <= bytes.length ? bytes.readUIntBE(at, width) : size;
      at += width;
      if (counts === 'ext') checkExtension(bytes[at++]);
      if (counts === 'ext' || counts === 'bytes') at += length;
      else children = counts === 'pairs' ? length * 2 : length;
    }
    if (children !== undefined) {
      if (outer.push(awaited) > MAX_NESTING) {
        throw new SyntaxError(`Its nesting is over ${MAX_NESTING} deep`);
      }
      awaited = children;
    }
    while (awaited === 0 && outer.length > 0) awaited = outer.pop() as number;
  }
  if (at > bytes.length) throw new SyntaxError('It ends in the middle of a value');
  if (at < bytes.length) throw new SyntaxError(`It goes on after its value ends, at byte ${at}`);
}

function checkExtension(type: number | undefined): void {
  if (type === undefined || type === TIMESTAMP || type === UNDEFINED) return;
  throw new SyntaxError(`It uses extension type ${type}. Send plain maps, without records`);
}
