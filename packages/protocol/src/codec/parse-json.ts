// JSON from clients. `JSON.parse` does the parsing, but has no limit on depth or on the number of
// values, and rounds long integers, so the text is scanned for those first.
import { decodeText, decodeUtf8 } from '@troupe/shared/bytes/text';
import { MAX_NESTING } from '../call/query.js';

const [QUOTE, BACKSLASH, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('"\\[]{}');

export interface JsonOptions {
  /**
   * Gives as strings what `JSON.parse` would round or refuse: integers of over 15 digits, and
   * Python's `NaN` and `Infinity`.
   */
  exact?: boolean;
  /** Called for each string, list and object, before any is built. It may throw to refuse them. */
  onValue?: () => void;
}

/** JSON's bytes as text: UTF-8, unless they are UTF-16 or `charset` says otherwise. */
export function decodeJsonText(bytes: Uint8Array, charset = 'utf-8'): string {
  // JSON begins with an ASCII character, so a byte-order mark or UTF-16 shows in two bytes.
  const isPlain = (bytes[0] as number) < 0x80 && bytes[0] !== 0 && bytes[1] !== 0;
  const text = isPlain && charset === 'utf-8' ? decodeUtf8(asBuffer(bytes)) : undefined;
  return text ?? decodeText(bytes, charset);
}

/** Throws a `SyntaxError` for text that is not JSON, or that nests too deep. */
export function parseJson(text: string, options?: JsonOptions): unknown {
  const onValue = options?.onValue;
  if (onValue || text.length > MAX_NESTING * 2) checkStructure(text, onValue);
  return JSON.parse(options?.exact ? quoteInexact(text, onValue) : text);
}

function checkStructure(text: string, onValue: JsonOptions['onValue']): void {
  let depth = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) {
      onValue?.();
      at = endOfString(text, at);
    } else if (code === OPEN_LIST || code === OPEN_OBJECT) {
      onValue?.();
      if (++depth > MAX_NESTING) {
        throw new SyntaxError(`It is nested over ${MAX_NESTING} deep. Use less nesting`);
      }
    } else if (code === CLOSE_LIST || code === CLOSE_OBJECT) depth--;
  }
}

function quoteInexact(text: string, onValue: JsonOptions['onValue']): string {
  const next = /"|(?<![\w.+-])(?:-?[1-9]\d{15,}|NaN|-?Infinity)(?![\w.]|\s*:)/g;
  let quoted = '';
  let copied = 0;
  for (let match = next.exec(text); match; match = next.exec(text)) {
    if (match[0] === '"') {
      next.lastIndex = endOfString(text, match.index) + 1;
    } else {
      onValue?.();
      quoted += `${text.slice(copied, match.index)}"${match[0]}"`;
      copied = next.lastIndex;
    }
  }
  return quoted + text.slice(copied);
}

function endOfString(text: string, start: number): number {
  for (let at = text.indexOf('"', start + 1); at !== -1; at = text.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (text.charCodeAt(at - 1 - backslashes) === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  return text.length;
}

function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.isBuffer(bytes) ? bytes : Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}
