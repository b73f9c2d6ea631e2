import { isUtf8 } from 'node:buffer';

const SNIFFED_BYTES = 256;

/** What Western text does not hold, but other encodings do when they are read as Windows-1252. */
const NOT_WESTERN = new RegExp(
  [
    // Unassigned bytes.
    /[\x80-\x9f]/,
    // A run of accents: Cyrillic, Greek or CJK.
    /[^\0-\x7f\xa0]{4}/,
    // A capital or a symbol inside a word: Mac, DOS or Central European.
    /[a-z][À-ÖØ-ÞŠŒŽŸ‚ƒ„‡ˆ˜]|[A-Z][À-ÖØ-ÞŠŒŽŸ][a-z]/,
    /[A-Za-z][‚ƒ„†‡ˆ‰‹“”˜›¡-©«¬®-³¶¸-¿][a-z]/,
    // A piece of UTF-8.
    /[ÂÃ][\xa0-\xbf]|â€/,
  ]
    .map(({ source }) => source)
    .join('|'),
);

/**
 * Reads text as people save it. A byte-order mark counts first, then `charset`. UTF-16 is known
 * without either, and with no `charset`, so is Western text in Windows-1252. Nothing is ever
 * replaced: what cannot be read throws a `SyntaxError` that names the line.
 */
export function decodeText(bytes: Uint8Array, charset?: string): string {
  // Not chardet: it misses unmarked UTF-16, and takes Mac or DOS text for Windows-1252 at 98%.
  const encoding = markedEncoding(bytes) ?? unmarkedUtf16(bytes, charset) ?? charset;
  if (encoding || isUtf8(bytes)) return decodeAs(bytes, encoding ?? 'utf-8');
  const text = decodeAs(bytes, 'windows-1252');
  const oddity = text.search(NOT_WESTERN);
  if (oddity === -1) return text;
  throw new SyntaxError(
    `Line ${lineAt(text, oddity)} is not UTF-8, and its encoding is unclear. Save it as UTF-8`,
  );
}

/** Exactly these bytes as UTF-8, or nothing if they are not. Far cheaper than a `TextDecoder`. */
export function decodeUtf8(bytes: Buffer, start = 0, end = bytes.length): string | undefined {
  const text = bytes.toString('utf8', start, end);
  return !text.includes('\ufffd') || isUtf8(bytes.subarray(start, end)) ? text : undefined;
}

function markedEncoding(bytes: Uint8Array): string | undefined {
  if (bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf) return 'utf-8';
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return 'utf-16le';
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return 'utf-16be';
  return undefined;
}

/** In UTF-16, every other byte of a digit, a comma or a Latin letter is zero. */
function unmarkedUtf16(bytes: Uint8Array, charset: string | undefined): string | undefined {
  if (bytes.length % 2 === 1 || (charset && !/^utf-?(8|16)$/i.test(charset))) return undefined;
  const length = Math.min(bytes.length, SNIFFED_BYTES);
  let lead = 0;
  for (let at = 0; at < length; at++) if (bytes[at] === 0) lead += at % 2 === 1 ? 1 : -1;
  if (Math.abs(lead) <= length / 8) return undefined;
  return lead > 0 ? 'utf-16le' : 'utf-16be';
}

function decodeAs(bytes: Uint8Array, encoding: string): string {
  try {
    const decoder = new TextDecoder(encoding, { fatal: true });
    if (decoder.encoding !== 'windows-1252') return decoder.decode(bytes);
    // Unless it streams, Node.js 20 and 22 read Windows-1252 as Latin-1, and lose € and quotes.
    return decoder.decode(bytes, { stream: true });
  } catch (error) {
    if (error instanceof RangeError) {
      throw new SyntaxError(`The charset "${encoding}" is unknown. Send UTF-8`);
    }
    const text = new TextDecoder(encoding).decode(bytes);
    const line = lineAt(text, text.indexOf('\ufffd'));
    throw new SyntaxError(`Line ${line} is not valid ${encoding.toUpperCase()}. Save it as UTF-8`);
  }
}

export function lineAt(text: string, index: number): number {
  return text.slice(0, index).split(/\r\n?|\n/).length;
}
