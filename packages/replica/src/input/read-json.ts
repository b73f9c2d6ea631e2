import { decodeJsonText, parseJson } from '@troupe/protocol/codec/parse-json';
import type { IoShape } from '@troupe/protocol/control/manifest';
import { unreadable } from './invalid-input.js';

const SNIFFED_BYTES = 256;
const OPEN_OBJECT = '{'.charCodeAt(0);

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

/** Parses JSON, and keeps every digit where `shape` has 64-bit tensors. Throws a `SyntaxError`. */
export function readJson(text: string, shape?: IoShape): unknown {
  const value = parseJson(text);
  if (!shape || !hasWideIntegers(shape) || !/\d{16}/.test(text)) return value;
  return withWideIntegers(value, parseJson(text, { exact: true }), shape);
}

function hasWideIntegers(shape: IoShape): boolean {
  if (shape.kind === 'fields') return Object.values(shape.fields).some(hasWideIntegers);
  return shape.kind === 'tensor' && (shape.type === 'int64' || shape.type === 'uint64');
}

/** The exact reading has long integers as strings, which only 64-bit tensors accept. */
function withWideIntegers(value: unknown, exact: unknown, shape: IoShape): unknown {
  if (shape.kind !== 'fields') return hasWideIntegers(shape) ? exact : value;
  if (typeof value !== 'object' || value === null) return value;
  const fields = value as Record<string, unknown>;
  for (const [name, field] of Object.entries(shape.fields)) {
    if (!Object.hasOwn(fields, name)) continue;
    fields[name] = withWideIntegers(fields[name], (exact as typeof fields)[name], field);
  }
  return fields;
}
