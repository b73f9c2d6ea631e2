// `fetch()` decompresses a body and keeps its `content-encoding`, and `new Response(upstream.body,
// upstream)` copies that header to a Response that looks like any other. Only the bytes can tell.
import { isUtf8 } from 'node:buffer';
import type { Zlib } from 'node:zlib';

/** Enough to tell compressed bytes from text, and less than a stream's first flushed event. */
export const MIN_SAMPLE_BYTES = 8;
const MAX_SAMPLE_BYTES = 4096;
const MAX_TRIAL_OUTPUT_BYTES = 64 * 1024;

type Decoder = 'inflateSync' | 'inflateRawSync' | 'brotliDecompressSync';

/** Whether `fetch()` undoes every coding in this header. It undoes all of them or none. */
export function isUndoneByFetch(contentEncoding: string): boolean {
  return codingsOf(contentEncoding).every((coding) => /^((x-)?gzip|deflate|br)$/.test(coding));
}

/** Whether a body that begins with `start` is in this coding. An unknown coding is believed. */
export function isEncodedAs(contentEncoding: string, start: Uint8Array, isWhole: boolean): boolean {
  const sample = Buffer.from(start.subarray(0, MAX_SAMPLE_BYTES));
  const decodes = (decoder: Decoder): boolean =>
    canDecode(decoder, sample, isWhole && sample.length === start.length);
  // The last coding was applied last, so it is the one that shows.
  switch (codingsOf(contentEncoding).at(-1)) {
    case 'gzip':
    case 'x-gzip':
      return sample.toString('hex', 0, 3) === '1f8b08';
    case 'zstd':
      // A frame of data, or a skippable one.
      return /^(28b52ffd|5.2a4d18)/.test(sample.toString('hex', 0, 4));
    case 'deflate':
      return decodes('inflateSync') || decodes('inflateRawSync');
    case 'br':
      return decodes('brotliDecompressSync');
    default:
      return true;
  }
}

function codingsOf(contentEncoding: string): string[] {
  return contentEncoding.split(',').map((coding) => coding.trim().toLowerCase());
}

/** Brotli and raw deflate have no signature, so they are known by trying them. */
function canDecode(decoder: Decoder, sample: Buffer, isWhole: boolean): boolean {
  // The start of some texts is also the start of a valid stream, which would fail only later.
  if (!isWhole && isText(sample)) return false;
  const zlib = process.getBuiltinModule('node:zlib');
  const { BROTLI_OPERATION_FLUSH, Z_SYNC_FLUSH } = zlib.constants;
  const flush = decoder === 'brotliDecompressSync' ? BROTLI_OPERATION_FLUSH : Z_SYNC_FLUSH;
  const options = {
    info: true,
    maxOutputLength: MAX_TRIAL_OUTPUT_BYTES,
    ...(!isWhole && { finishFlush: flush }),
  };
  try {
    const { engine } = zlib[decoder](sample, options) as unknown as { engine: Zlib };
    // A decoder stops in silence at what it takes for the end of its stream.
    return engine.bytesWritten === sample.length;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE';
  }
}

/** UTF-8 with no control characters. The sample may end in the middle of a character. */
function isText(sample: Buffer): boolean {
  const lastAscii = sample.findLastIndex((byte) => byte < 0x80);
  const hasControls = sample.some(
    (byte) => byte < 0x20 && !'\t\n\r'.includes(String.fromCharCode(byte)),
  );
  return !hasControls && lastAscii >= MIN_SAMPLE_BYTES - 1 && isUtf8(sample.subarray(0, lastAscii));
}
