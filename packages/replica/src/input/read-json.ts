import { decodeJsonText, parseJson } from '@troupe/protocol/codec/parse-json';
import { takesWideIntegers, withWideIntegers } from '@troupe/protocol/codec/wide-integers';
import type { IoShape } from '@troupe/protocol/control/manifest';
import { unreadable } from './invalid-input.js';

const SNIFFED_BYTES = 256;
const OPEN_OBJECT = '{'.charCodeAt(0);

/** Not the digits of a fraction, of which a body of floats is full. */
const LONG_INTEGER = /(?<![\d.])\d{16}/;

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

export function readJsonBody(body: Uint8Array, charset?: string, shape?: IoShape): unknown {
  try {
    return readJson(decodeJsonText(body, charset), shape);
  } catch (error) {
    throw unreadable('JSON', (error as Error).message);
  }
}

/** Parses JSON, and keeps every digit where `shape` has 64-bit integers. Throws a `SyntaxError`. */
export function readJson(text: string, shape?: IoShape): unknown {
  const value = parseJson(text);
  if (!shape || !takesWideIntegers(shape) || !LONG_INTEGER.test(text)) return value;
  return withWideIntegers(value, parseJson(text, { exact: true }), shape);
}
