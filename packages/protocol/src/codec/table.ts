import type { TensorType } from './tensor.js';

/** An integer is a `bigint` only past 2^53, and an empty cell is `null`. */
export type Cell = string | number | bigint | boolean | null;

/** A table's columns in order, each with the type of the array that it came in, if that had one. */
export type ColumnTypes = ReadonlyMap<string, TensorType | undefined>;

/** An open table on its way to a gRPC client, with what its rows alone cannot show. */
export interface TypedRows {
  rows: Record<string, Cell>[];
  columnTypes: ColumnTypes;
}

export function isInt64(value: bigint): boolean {
  return BigInt.asIntN(64, value) === value;
}

/** A number where that is exact. */
export function narrowInteger(value: bigint): number | bigint {
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}
