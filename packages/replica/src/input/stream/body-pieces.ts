// The steps between an upload's pieces and its items. Each holds one piece at a time.
import { pipeline } from 'node:stream';
import { decoderFor, layersOf, notValid } from '@troupe/shared/bytes/decompress';
import { ServeError } from '@troupe/shared/errors/serve-error';
import type { Inbox, Piece, Take } from './inbox.js';

type Pieces = AsyncGenerator<Uint8Array>;

/** Enough to tell deflate's two forms apart, and UTF-16 from UTF-8. */
const SNIFFED_BYTES = 2;

/** The body with its `Content-Encoding` undone. It throws at once if that is not supported. */
export function plainPieces(inbox: Inbox, contentEncoding = ''): Pieces {
  return layersOf(contentEncoding).reduce(
    (pieces, layer) => untilBroken(inflated(pieces, layer), inbox),
    arriving(inbox.take),
  );
}

async function* arriving(take: Take<Piece>): Pieces {
  for (let piece = await take(); piece; piece = await take()) yield piece.bytes;
}

async function* inflated(pieces: Pieces, layer: string): Pieces {
  const { start, all } = await peek(pieces);
  if (start.length === 0) return;
  try {
    yield* pipeline(all, decoderFor(layer, start), () => {});
  } catch (error) {
    // Only zlib's errors have a number. Any other is why the input broke off.
    throw error instanceof Error && 'errno' in error ? notValid(layer, error) : error;
  }
}

/** One piece may inflate to gigabytes that hold no item, and so never ask the inbox for more. */
async function* untilBroken(pieces: Pieces, inbox: Inbox): Pieces {
  for await (const piece of pieces) {
    if (inbox.failure) throw inbox.failure;
    yield piece;
  }
}

/** Counts the pieces, and cuts up those that are longer than `maxBytes`. */
export async function* measured(
  pieces: Pieces,
  count: (bytes: number) => void,
  maxBytes = Number.POSITIVE_INFINITY,
): Pieces {
  for await (const piece of pieces) {
    count(piece.length);
    for (let at = 0; at < piece.length; at += maxBytes) yield piece.subarray(at, at + maxBytes);
  }
}

/** Windows PowerShell writes UTF-16, which shows in two bytes, since JSON begins with ASCII. */
export async function* asUtf8(pieces: Pieces, charset = 'utf-8'): Pieces {
  const { start, all } = await peek(pieces);
  const decoder = textDecoderFor(encodingOf(start) ?? charset);
  if (decoder.encoding === 'utf-8') return yield* all;
  const decode = (piece?: Uint8Array): Uint8Array => {
    try {
      return Buffer.from(decoder.decode(piece, { stream: piece !== undefined }));
    } catch {
      const encoding = decoder.encoding.toUpperCase();
      throw new ServeError(400, `The body is not valid ${encoding}. Save it as UTF-8.`);
    }
  };
  for await (const piece of all) yield decode(piece);
  yield decode();
}

function encodingOf([first, second]: Uint8Array): string | undefined {
  if (first === 0xef && second === 0xbb) return 'utf-8';
  if ((first === 0xff && second === 0xfe) || second === 0) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || first === 0) return 'utf-16be';
  return undefined;
}

function textDecoderFor(encoding: string): InstanceType<typeof TextDecoder> {
  try {
    return new TextDecoder(encoding, { fatal: true });
  } catch {
    throw new ServeError(400, `The charset "${encoding}" is unknown. Send UTF-8.`);
  }
}

async function peek(pieces: Pieces): Promise<{ start: Uint8Array; all: Pieces }> {
  let start: Uint8Array = new Uint8Array();
  while (start.length < SNIFFED_BYTES) {
    const { done, value } = await pieces.next();
    if (done) break;
    start = start.length === 0 ? value : Buffer.concat([start, value]);
  }
  async function* all(): Pieces {
    try {
      yield start;
      yield* pieces;
    } finally {
      await pieces.return(undefined);
    }
  }
  return { start, all: all() };
}
