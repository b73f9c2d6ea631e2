import type { Transform } from 'node:stream';
import { ServeError } from '../errors/serve-error.js';
import { type Holder, MemoryPool, SMALL_BODY_BYTES } from './memory-pool.js';

/** Each layer may cost a whole limit's worth of work, and no client sends more than one. */
const MAX_LAYERS = 2;
const CODINGS = ['gzip', 'x-gzip', 'deflate', 'br'];
const CHUNK_BYTES = 64 * 1024;
/** A Brotli decoder may fill a window of this size before it gives its first byte. */
const BROTLI_WINDOW_BYTES = 16 * 2 ** 20;

const smallBodies = new MemoryPool(64 * 2 ** 20);
const largeBodies = new MemoryPool(128 * 2 ** 20);

/**
 * Undoes a `Content-Encoding`, off the event loop. The result counts against the process's budget
 * until `holder` ends. It rejects with a 413 past `maxBytes`, with a 503 after too long a wait for
 * memory, and with the signal's reason when `holder` aborts.
 */
export async function decompress(
  body: Uint8Array,
  contentEncoding: string,
  maxBytes: number,
  holder: Holder,
): Promise<Uint8Array> {
  if (body.length === 0) return body;
  const layers = layersOf(contentEncoding);
  if (layers.length === 0) return body;

  const attempt = async (pool: MemoryPool, limit: number): Promise<Uint8Array | undefined> => {
    // The chunks and their concatenation exist side by side for a moment.
    const mostBytes = 2 * limit + (layers.includes('br') ? BROTLI_WINDOW_BYTES : 0);
    const reservation = await pool.reserve(mostBytes, holder);
    let bytes: Uint8Array | undefined = body;
    try {
      for (const layer of layers) {
        if (bytes?.length) bytes = await undo(layer, bytes, limit, holder);
      }
    } catch (error) {
      reservation.resize(0);
      throw error;
    }
    reservation.resize(bytes?.length ?? 0);
    return bytes;
  };

  // Only decompressing tells a body's size, so each is first tried as a small one.
  const limit = Math.min(maxBytes, process.getBuiltinModule('node:buffer').constants.MAX_LENGTH);
  let bytes = await attempt(smallBodies, Math.min(limit, SMALL_BODY_BYTES));
  if (!bytes && limit > SMALL_BODY_BYTES) bytes = await attempt(largeBodies, limit);
  if (bytes) return bytes;
  throw new ServeError(413, `Decompressed, the body is over the limit of ${maxBytes} bytes.`);
}

/** The codings of a `Content-Encoding`, in the order in which to undo them. Throws a 415. */
export function layersOf(contentEncoding: string): string[] {
  const layers = contentEncoding
    .split(',')
    .map((name) => name.trim().toLowerCase())
    .filter((name) => name !== '' && name !== 'identity')
    .reverse();
  if (layers.length > MAX_LAYERS) throw unsupported(contentEncoding);
  const unknown = layers.find((layer) => !CODINGS.includes(layer));
  if (unknown) throw unsupported(unknown);
  return layers;
}

export function notValid(layer: string, cause: Error): ServeError {
  return new ServeError(400, `The body is not valid ${layer} data: ${cause.message}.`);
}

/** Gives nothing if the result would be over `limit`. */
async function undo(
  layer: string,
  bytes: Uint8Array,
  limit: number,
  holder: Holder,
): Promise<Uint8Array | undefined> {
  const { signal } = holder;
  signal.throwIfAborted();
  const decoder = decoderFor(layer, bytes);
  const chunks: Buffer[] = [];
  let length = 0;
  try {
    for await (const chunk of decoder.end(bytes)) {
      length += chunk.length;
      if (length > limit || signal.aborted) break;
      holder.grew?.(chunk.length);
      chunks.push(chunk);
    }
  } catch (error) {
    if (error instanceof ServeError) throw error;
    throw notValid(layer, error as Error);
  }
  signal.throwIfAborted();
  return length > limit ? undefined : Buffer.concat(chunks, length);
}

/** `bytes` is the body, or at least its first two. */
export function decoderFor(layer: string, bytes: Uint8Array): Transform {
  const zlib = process.getBuiltinModule('node:zlib');
  const options = { chunkSize: CHUNK_BYTES };
  if (layer === 'gzip' || layer === 'x-gzip') return zlib.createGunzip(options);
  if (layer === 'br') return zlib.createBrotliDecompress(options);
  return hasZlibHeader(bytes) ? zlib.createInflate(options) : zlib.createInflateRaw(options);
}

/** HTTP's "deflate" has this header, but some clients leave it out. */
function hasZlibHeader([first = 0, second = 0]: Uint8Array): boolean {
  return (first & 0x0f) === 8 && (first * 256 + second) % 31 === 0;
}

function unsupported(encoding: string): ServeError {
  return new ServeError(
    415,
    `The Content-Encoding "${encoding}" is not supported. Use gzip, deflate or br.`,
  );
}
