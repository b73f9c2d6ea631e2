import { promisify } from 'node:util';
import { ServeError } from './errors.js';

/** Each layer may cost a whole limit's worth of work, and no client sends more than one. */
const MAX_LAYERS = 2;

/** Undoes a `Content-Encoding`, off the event loop. It stops as soon as `maxBytes` is passed. */
export async function decompress(
  body: Uint8Array,
  contentEncoding: string,
  maxBytes: number,
): Promise<Uint8Array> {
  const layers = contentEncoding
    .split(',')
    .map((name) => name.trim().toLowerCase())
    .filter((name) => name !== '' && name !== 'identity');
  if (layers.length > MAX_LAYERS) throw unsupported(contentEncoding);
  let bytes = body;
  for (const layer of layers.reverse()) {
    if (bytes.length > 0) bytes = await undo(layer, bytes, maxBytes);
  }
  return bytes;
}

async function undo(layer: string, bytes: Uint8Array, maxBytes: number): Promise<Uint8Array> {
  const zlib = process.getBuiltinModule('node:zlib');
  const { MAX_LENGTH } = process.getBuiltinModule('node:buffer').constants;
  const method = new Map([
    ['gzip', zlib.gunzip],
    ['x-gzip', zlib.gunzip],
    ['deflate', hasZlibHeader(bytes) ? zlib.inflate : zlib.inflateRaw],
    ['br', zlib.brotliDecompress],
  ]).get(layer);
  if (!method) throw unsupported(layer);
  try {
    return await promisify(method)(bytes, { maxOutputLength: Math.min(maxBytes, MAX_LENGTH) });
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    throw code === 'ERR_BUFFER_TOO_LARGE'
      ? new ServeError(413, `Decompressed, the body is over the limit of ${maxBytes} bytes.`)
      : new ServeError(400, `The body is not valid ${layer} data: ${message}.`);
  }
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
