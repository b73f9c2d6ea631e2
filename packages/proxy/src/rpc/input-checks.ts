import { decodeJsonText, parseJson } from '@troupe/protocol/codec/parse-json';
import { elementCount } from '@troupe/protocol/codec/tensor';
import { decodeUtf8 } from '@troupe/shared/bytes/text';
import { ServeError } from '@troupe/shared/errors/serve-error';
import type { Allowance } from './allowance.js';

const MAX_RANK = 32;
/** `[2147483647, 0]` needs no data, but as nested lists it would fill the heap. */
const MAX_EMPTY_ROWS = 2 ** 16;
const MAX_QUOTED_CHARACTERS = 80;

export function invalidInput(message: string): ServeError {
  return new ServeError(400, message);
}

/** A client's value, cut short enough to go in an error. */
export function quote(value: unknown): string {
  if (typeof value === 'object' && value) return Array.isArray(value) ? 'a list' : 'an object';
  if (typeof value !== 'string') return String(value);
  const isLong = value.length > MAX_QUOTED_CHARACTERS;
  return JSON.stringify(isLong ? `${value.slice(0, MAX_QUOTED_CHARACTERS)}...` : value);
}

export function formatDims(dims: readonly number[]): string {
  return `[${dims.join(', ')}]`;
}

/** A client's shape. It is only a claim: compare it with the data before allocating by it. */
export function checkDims(shape: ArrayLike<unknown>, subject: string): number[] {
  if (shape.length > MAX_RANK) {
    throw invalidInput(`${subject} has ${shape.length} dimensions; the most is ${MAX_RANK}.`);
  }
  const dims = Array.from(shape, (length) => {
    if (Number.isSafeInteger(length) && (length as number) >= 0) return length as number;
    throw invalidInput(
      `${subject} has the dimension ${quote(length)} in its shape. Give each as a length, from 0.`,
    );
  });
  const rows = elementCount(dims.filter((length) => length > 0));
  if (rows > (dims.includes(0) ? MAX_EMPTY_ROWS : Number.MAX_SAFE_INTEGER)) {
    throw invalidInput(`${subject} has the shape ${formatDims(dims)}, which is too large.`);
  }
  return dims;
}

export function checkCount(dims: readonly number[], count: number, subject: string): void {
  const needed = elementCount(dims);
  if (needed === count) return;
  throw invalidInput(
    `${subject} has the shape ${formatDims(dims)}, which needs ${needed} values, but holds ${count}.`,
  );
}

/** For the strings of binary protocols, which are always UTF-8. */
export function readUtf8(bytes: Buffer, start: number, end: number, subject: string): string {
  const text = decodeUtf8(bytes, start, end);
  if (text === undefined) throw invalidInput(`${subject} is not UTF-8 text.`);
  return text;
}

/** Parses JSON, and charges the request's allowance for the values in it. */
export function readJson(
  bytes: Buffer,
  allowance: Allowance,
  subject: string,
  { exact }: { exact: boolean },
): unknown {
  try {
    return parseJson(decodeJsonText(bytes), { exact, onValue: () => allowance.spendValues(1) });
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    throw invalidInput(`${subject} is not valid JSON: ${error.message}`);
  }
}
