import type { Cell } from '@troupe/protocol/codec/table';
import type { ColumnType } from '@troupe/protocol/control/manifest';

export type Columns = Record<string, ColumnType>;
/** An integer is a `bigint` only past 2^53. */
type Cells = { number: number; integer: number | bigint; string: string; boolean: boolean };
export type Row<Of extends Columns = Columns> = {
  -readonly [Name in keyof Of]: Cells[Of[Name]] | null;
};

/** A row of a table that declares no columns. */
export type OpenRow = Record<string, Cell>;

/** As many as a spreadsheet has. */
export const MAX_OPEN_COLUMNS = 16_384;
export const TOO_MANY_COLUMNS = `A table may have at most ${MAX_OPEN_COLUMNS} columns`;
/** A cell may take one byte to send and a hundred to hold, so the body limit is no bound. */
export const MAX_OPEN_CELLS = 10_000_000;
export const TOO_MANY_CELLS = `A table may have at most ${MAX_OPEN_CELLS} cells. Send it in parts`;

/** A row to copy and fill. Assigning to a copy is safe even for a column named `__proto__`. */
export function blankRow(names: readonly string[]): OpenRow {
  return Object.fromEntries(names.map((name) => [name, null]));
}
