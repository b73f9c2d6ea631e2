import { type Cell, isInt64, narrowInteger } from '@troupe/protocol/codec/table';
import type { ColumnType } from '@troupe/protocol/control/manifest';
import { expected, Refusal } from '../issues.js';

/** Gives what a row holds for a value that is not empty. Never rounds. */
export type CellReader = (value: unknown) => Cell | Refusal;

function readNumber(value: unknown): Cell | Refusal {
  if (typeof value === 'number') return value;
  if (typeof value !== 'bigint') return new Refusal(expected('a number or null', value));
  const isExact = Number.isSafeInteger(Number(value));
  return isExact ? Number(value) : new Refusal(`${value} has more digits than a number can keep`);
}

function readInteger(value: unknown): Cell | Refusal {
  if (Number.isSafeInteger(value)) return value as number;
  if (Number.isInteger(value)) {
    return new Refusal(`${value} may have lost digits as a float. Send an integer of 64 bits`);
  }
  // JavaScript clients have no other way to write an integer past 2^53 in JSON.
  const isLongText = typeof value === 'string' && /^-?[1-9]\d{15,19}$/.test(value);
  const whole = isLongText ? BigInt(value) : value;
  if (typeof whole !== 'bigint') return new Refusal(expected('a whole number or null', value));
  return isInt64(whole) ? narrowInteger(whole) : new Refusal(`${whole} is too large for int64`);
}

export const CELL_READERS: Readonly<Record<ColumnType, CellReader>> = {
  number: readNumber,
  integer: readInteger,
  string: (value) =>
    typeof value === 'string' ? value : new Refusal(expected('text or null', value)),
  boolean: (value) =>
    typeof value === 'boolean' ? value : new Refusal(expected('true or false or null', value)),
};

export function readOpenCell(value: unknown): Cell | Refusal {
  switch (typeof value) {
    case 'string':
    case 'number':
    case 'boolean':
      return value;
    case 'bigint':
      return narrowInteger(value);
    case 'undefined':
      return null;
    default:
      return new Refusal(expected('text, a number, true, false or null', value));
  }
}
