import type { ColumnType } from '@troupe/protocol/control/manifest';

export type Columns = Record<string, ColumnType>;
type Cells = { number: number; string: string; boolean: boolean };
export type Row<Of extends Columns = Columns> = {
  -readonly [Name in keyof Of]: Cells[Of[Name]] | null;
};
