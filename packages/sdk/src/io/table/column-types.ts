// Rows cannot show that 2 is a float, or which columns a table with no rows has. An open table that
// came as columns carries that on its array, out of sight, for a protocol that has typed columns.
import type { ColumnTypes } from '@troupe/protocol/codec/table';

// Global, because a CommonJS application loads a second copy of this module.
const COLUMN_TYPES = Symbol.for('troupe.columnTypes');

export function noteColumnTypes<Rows extends object>(
  rows: Rows,
  types: ColumnTypes | undefined,
): Rows {
  return types ? Object.defineProperty(rows, COLUMN_TYPES, { value: types }) : rows;
}

export function columnTypesOf(rows: unknown): ColumnTypes | undefined {
  return Array.isArray(rows) ? Reflect.get(rows, COLUMN_TYPES) : undefined;
}
