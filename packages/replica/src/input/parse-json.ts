import { MAX_NESTING } from '@troupe/protocol/call/query';
import type { IoShape } from '@troupe/protocol/control/manifest';
import { charsetOf, decodeText } from '@troupe/shared/bytes/text';
import { unreadable } from './invalid-input.js';

const SNIFFED_BYTES = 256;
const [QUOTE, BACKSLASH, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] =
  Buffer.from('"\\[]{}');

const STARTS = {
  value: /^\s*([{["]|(-?\d+(\.\d+)?([eE][+-]?\d+)?|true|false|null)\s*$)/,
  // Not "[Draft] Sales", which is the title above a CSV's header.
  collection: /^\s*(\{\s*["}]|\[\s*([[\]{"]|$))/,
};

export function looksLikeJson(body: Uint8Array, kind: keyof typeof STARTS): boolean {
  if (kind === 'value' && body[0] === OPEN_OBJECT) return true;
  // Without byte-order marks and zero bytes, the start reads the same in every encoding.
  const start = Buffer.from(body.subarray(0, SNIFFED_BYTES)).toString('latin1');
  return STARTS[kind].test(start.replace(/^(\xef\xbb\xbf|\xff\xfe|\xfe\xff)|\0/g, ''));
}

export function parseJson(body: Uint8Array, contentType: string, shape?: IoShape): unknown {
  try {
    return parseJsonText(textOf(body, contentType), shape);
  } catch (error) {
    throw unreadable('JSON', (error as Error).message);
  }
}

/** Throws a `SyntaxError`. */
export function parseJsonText(text: string, shape?: IoShape): unknown {
  if (isTooDeep(text)) throw new SyntaxError(`Its nesting is over ${MAX_NESTING} deep`);
  const value: unknown = JSON.parse(text);
  if (!shape || !hasWideIntegers(shape) || !/\d{16}/.test(text)) return value;
  return withWideIntegers(value, JSON.parse(quoteLongIntegers(text)), shape);
}

function textOf(body: Uint8Array, contentType: string): string {
  const charset = contentType === 'application/json' ? undefined : charsetOf(contentType);
  // Nearly every body is UTF-8 that begins with two ASCII characters.
  if (!charset && (body[0] as number) < 0x80 && body[0] !== 0 && body[1] !== 0) {
    const bytes = Buffer.isBuffer(body)
      ? body
      : Buffer.from(body.buffer, body.byteOffset, body.length);
    const text = bytes.toString();
    if (!text.includes('\ufffd')) return text;
  }
  return decodeText(body, charset ?? 'utf-8');
}

/** Checked before parsing, which would first build every level of `[[[[…`. */
function isTooDeep(text: string): boolean {
  if (text.length <= MAX_NESTING * 2) return false;
  let depth = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) at = endOfString(text, at);
    else if (code === CLOSE_ARRAY || code === CLOSE_OBJECT) depth--;
    else if ((code === OPEN_ARRAY || code === OPEN_OBJECT) && ++depth > MAX_NESTING) return true;
  }
  return false;
}

function endOfString(text: string, start: number): number {
  for (let at = text.indexOf('"', start + 1); at !== -1; at = text.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (text.charCodeAt(at - 1 - backslashes) === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  return text.length;
}

function hasWideIntegers(shape: IoShape): boolean {
  if (shape.kind === 'fields') return Object.values(shape.fields).some(hasWideIntegers);
  return shape.kind === 'tensor' && (shape.type === 'int64' || shape.type === 'uint64');
}

/** `JSON.parse` rounds integers past 2^53. As strings they keep every digit. */
function quoteLongIntegers(text: string): string {
  const next = /"|(?<![\d.eE+-])-?\d{16,}(?![\d.eE])/g;
  let quoted = '';
  let copied = 0;
  for (let match = next.exec(text); match; match = next.exec(text)) {
    if (match[0] === '"') {
      next.lastIndex = endOfString(text, match.index) + 1;
    } else {
      quoted += `${text.slice(copied, match.index)}"${match[0]}"`;
      copied = next.lastIndex;
    }
  }
  return quoted + text.slice(copied);
}

/** Only the 64-bit tensors come from the quoted reading: other fields expect numbers. */
function withWideIntegers(value: unknown, quoted: unknown, shape: IoShape): unknown {
  if (shape.kind !== 'fields') return hasWideIntegers(shape) ? quoted : value;
  if (typeof value !== 'object' || value === null) return value;
  const fields = value as Record<string, unknown>;
  for (const [name, field] of Object.entries(shape.fields)) {
    if (!Object.hasOwn(fields, name)) continue;
    fields[name] = withWideIntegers(fields[name], (quoted as typeof fields)[name], field);
  }
  return fields;
}
