import assert from 'node:assert/strict';
import { Readable } from 'node:stream';
import { decodeState, encodeState } from '@troupe/protocol/codec/actor-state';
import { VIEWS } from '@troupe/protocol/codec/forms';
import fc from 'fast-check';
import { MAX_LINE_BYTES, readLines } from '../src/actors/read-lines.js';
import { formatLine, parseLine } from '../src/actors/state-line.js';
import { StoredActors } from '../src/actors/stored-actors.js';
import { listedKey } from '../src/actors/terminal.js';
import { AdminClient } from '../src/client/admin-client.js';

const RUNS = { seed: 13, numRuns: 1000 };
const ACTIVE = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/u;

const text = fc.oneof(
  fc.string({ unit: 'binary', maxLength: 6 }),
  fc.constantFrom('\ud800', 'a\udc00', '\x1b[2J', '\x9b2J', '\u202e', '\u2028', '\ufffd', '\r\n'),
);
const name = fc.oneof(
  fc.constantFrom('a', '0', '$type', 'value', 'same', '\0', '__proto__', 'constructor', 'toJSON'),
  text,
);
const bytes = fc.constantFrom(0, 8, 16).chain((n) => fc.uint8Array({ minLength: n, maxLength: n }));
const leaf = fc.oneof(
  fc.double(),
  fc.constantFrom(null, undefined, true, false, -0, Number.NaN, 1 / 0, -1 / 0, 2 ** 53),
  text,
  fc.bigInt(),
  fc.date(),
  fc.constant(Number.NaN).map((time) => new Date(time)),
  fc
    .tuple(fc.constantFrom(...Object.values(VIEWS)), bytes)
    .map(([View, { buffer }]) => Reflect.construct(View, [buffer])),
  bytes.map((some) => Buffer.from(some)),
  bytes.map(({ buffer }) => buffer),
  bytes.map((some) => new Blob([some], { type: 'image/png' })),
  bytes.map((some) => new File([some], 'é.txt', { lastModified: 7 })),
  fc.webUrl({ size: 'xsmall' }).map((url) => new URL(url)),
  fc.string().map((value) => new URLSearchParams({ value })),
  fc.constantFrom('', 'a, b').map((value) => new Headers({ 'set-cookie': value, accept: '*' })),
  fc.constantFrom(/a\/[\n]/giu, /(?:)/),
);

const MAKERS: ((entries: [string, unknown][]) => object)[] = [
  (entries) => entries.map(([, value]) => value),
  (entries) => Object.fromEntries(entries),
  (entries) => Object.setPrototypeOf(Object.fromEntries(entries), null),
  (entries) => new Set(entries.map(([, value]) => value)),
  (entries) => new Map(entries.map(([key, value], at) => (at ? [key, value] : [value, key]))),
  ([first, second]) =>
    Object.assign(new RangeError(first?.[0], { cause: first?.[1] }), { code: second?.[1] }),
];

/** Each object is made of earlier ones, so that many are in several places. */
const anyState = fc
  .tuple(
    fc.array(leaf, { minLength: 1, maxLength: 4 }),
    fc.array(
      fc.tuple(fc.constantFrom(...MAKERS), fc.array(fc.tuple(name, fc.nat()), { maxLength: 3 })),
      { maxLength: 6 },
    ),
  )
  .map(([leaves, steps]) => {
    const made: unknown[] = [...leaves];
    for (const [make, parts] of steps) {
      made.push(make(parts.map(([key, pick]) => [key, made[pick % made.length]])));
    }
    return made.at(-1) ?? null;
  });

const lineOf = async (state: unknown) =>
  (await formatLine({ key: 'k', record: await encodeState(state) })).line;
const stateOf = async (line: string): Promise<any> => decodeState((await parseLine(line)).record);

describe('a line of an export', () => {
  it('gives back the very record of any state, and holds nothing that a terminal acts on', () => {
    const property = fc.asyncProperty(anyState, async (state) => {
      const record = await encodeState(state);
      const { line, problem } = await formatLine({ key: 'k', record });
      assert.equal(problem, undefined);
      assert.doesNotMatch(line, ACTIVE);
      assert.deepEqual(await parseLine(Buffer.from(line).toString()), { key: 'k', record });
    });
    return fc.assert(property, RUNS);
  });

  it('shows plain JSON as it is', () => {
    const property = fc.asyncProperty(fc.json({ maxDepth: 3 }), async (json) => {
      const state = JSON.parse(json);
      assert.deepEqual(JSON.parse(await lineOf(state)), { key: 'k', state });
    });
    return fc.assert(property, { ...RUNS, numRuns: 200 });
  });

  // Users' backups hold lines like these. Never change them.
  it('keeps its format', async () => {
    const item = { n: 1n };
    const state = { items: [item], last: item, own: { $type: 'x' }, seen: new Set([new Date(0)]) };
    const line =
      '{"key":"k","state":{"items":[{"n":{"$type":"BigInt","value":"1"}}],' +
      '"last":{"n":{"$type":"BigInt","value":"1"}},"own":{"$type":"Object","value":{"$type":"x"}},' +
      '"seen":{"$type":"Set","value":[{"$type":"Date","value":"1970-01-01T00:00:00.000Z"}]}},' +
      '"same":[[["items",0],["last"]]]}';
    assert.equal(await lineOf(state), line);
    const edited = await stateOf(line.replaceAll('"1"', '"2"'));
    assert.deepEqual([edited.last, edited.last === edited.items[0]], [{ n: 2n }, true]);
  });

  it('reads a time in any zone', async () => {
    for (const value of [
      '2025-01-31T17:30:00+05:30',
      '2025-01-31 12:00Z',
      '2025-01-31T12:00:00+0000',
    ]) {
      const line = JSON.stringify({ key: 'k', state: { $type: 'Date', value } });
      assert.deepEqual(await stateOf(line), new Date('2025-01-31T12:00:00Z'));
    }
  });

  it('carries a record that it cannot read', async () => {
    const record = Buffer.of(9, 1, 2);
    const { line, problem } = await formatLine({ key: 'k', record });
    assert.match(problem, /format version 9/);
    assert.deepEqual(await parseLine(line), { key: 'k', record });
  });

  it('says what is wrong with an edit, and where', async () => {
    const inState = (json: string) => `{"key":"k","state":{"a":[${json}]}}`;
    const cases: [string, RegExp][] = [
      ['{"key":"k","state":', /not JSON/],
      ['[]', /must be an object/],
      ['{"key":7,"state":1}', /"key" must be/],
      [`{"key":"${'é'.repeat(257)}","state":1}`, /1 to 512 bytes/],
      ['{"key":"\\ud800","state":1}', /Unicode/],
      ['{"key":"k"}', /no "state"/],
      ['{"key":"k","State":1}', /"State" is unknown/],
      ['{"key":"k","record":"!"}', /base64/],
      ['{"key":"k","state":[[1],[2]],"same":[[[0],[1]]]}', /state\[0\] and state\[1\].*differ/],
      ['{"key":"k","state":{},"same":[[["__proto__"],[]]]}', /no object/],
      ['{"key":"k","state":[],"bare":[[]]}', /not a plain object/],
      [inState('{"$type":"Data"}'), /At state\.a\[0\]: its "\$type" is unknown/],
      [inState('{"$type":"Set","value":[],"more":1}'), /has only/],
      [inState('{"$type":"Date","value":"2025-02-30T00:00:00Z"}'), /must be a time/],
      [inState('{"$type":"Date","value":"01/02/2025"}'), /must be a time/],
      [inState('{"$type":"Date","value":"2025-01-31T12:00:00"}'), /with its zone/],
      [inState('{"$type":"BigInt","value":""}'), /digits/],
      [inState('{"$type":"Map","value":[[1,2],[1,3]]}'), /no key twice/],
      [inState('{"$type":"Float32Array","value":"AA=="}'), /base64/],
      [inState(`"${'x'.repeat(2 ** 20)}"`), /The limit is 1048576/],
      [inState('['.repeat(600) + ']'.repeat(600)), /over 512 deep/],
      [inState('['.repeat(1e5) + ']'.repeat(1e5)), /over 512 deep/],
    ];
    for (const [line, cause] of cases) await assert.rejects(parseLine(line), cause);
  });
});

describe('reading lines', () => {
  async function read(...chunks: Buffer[]): Promise<string[]> {
    const lines: string[] = [];
    for await (const { number, text } of readLines(Readable.from(chunks))) {
      lines.push(`${number} ${text}`);
    }
    return lines;
  }

  it('gives the same lines however the file was saved, and wherever its chunks end', async () => {
    for (const end of ['\n', '\r\n', '\r']) {
      for (const mark of ['', '\ufeff']) {
        const file = mark + ['"é😀\u2028"', '', '2'].join(end);
        const utf16 = Buffer.from(file, 'utf16le');
        for (const saved of [Buffer.from(file), utf16, Buffer.from(utf16).swap16()]) {
          const bytewise = Array.from(saved, (byte) => Buffer.of(byte));
          assert.deepEqual(await read(saved), ['1 "é😀\u2028"', '3 2']);
          assert.deepEqual(await read(...bytewise), ['1 "é😀\u2028"', '3 2']);
        }
      }
    }
  });

  it('names a line that is not UTF-8, or is too long', async () => {
    await assert.rejects(read(Buffer.from('1\n"é"\n', 'latin1')), /Line 2: .*UTF-8/);
    await assert.rejects(read(Buffer.alloc(MAX_LINE_BYTES + 1, 'x')), /Line 1: It is over/);
  });
});

describe('a listed key', () => {
  it('comes once, though Redis may repeat it or give an empty page', async () => {
    const pages = [
      { keys: ['a', 'b'], cursor: '1' },
      { keys: [], cursor: '2' },
      { keys: ['b', 'c', 'c'] },
    ];
    const send = async () => ({ status: 200, body: Buffer.from(JSON.stringify(pages.shift())) });
    const keys = new StoredActors(new AdminClient(send), 'shop/Cart').keys();
    assert.deepEqual(await Readable.from(keys).toArray(), [['a', 'b'], ['c']]);
  });

  it('is inert, and can be read back', () => {
    const property = fc.property(fc.oneof(text, fc.string()), (key) => {
      const listed = listedKey(key);
      assert.doesNotMatch(listed, ACTIVE);
      assert.equal(listed.startsWith('"') ? JSON.parse(listed) : listed, key);
    });
    fc.assert(property, RUNS);
  });
});
