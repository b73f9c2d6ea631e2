import type { Cell } from '@troupe/protocol/codec/table';
import type { Tensor } from '@troupe/protocol/codec/tensor';
import type { Schema, SchemaResult } from '../../schema.js';
import { expected, isRecord, refuse } from '../issues.js';
import { ioSchema } from '../shape.js';
import { type ColumnReaders, collectFromColumns, collectFromRows } from './collect-rows.js';
import { fromOpenColumns, fromOpenRows } from './open-table.js';
import type { Columns, OpenRow, Row } from './rows.js';
import { CELL_READERS } from './table-cell.js';

type Csv = string | Uint8Array | Blob;
type TableInput<Of extends Columns> =
  readonly Row<Of>[] | { [Name in keyof Of]: ArrayLike<Row<Of>[Name]> } | Csv;
/** Rows are any objects, because an interface does not count as a record of cells. */
type OpenTableInput = readonly object[] | Record<string, ArrayLike<Cell> | Tensor> | Csv;

/**
 * Rows with whatever columns are sent, as CSV, TSV, or JSON rows or columns. Each cell keeps its
 * type, which is text in a CSV. An empty or missing cell is `null`.
 */
export function table(): Schema<OpenTableInput, OpenRow[]>;
/**
 * Rows with these columns, from CSV, TSV, or JSON rows or columns. An empty cell is `null`, and
 * other columns are dropped.
 */
export function table<const Of extends Columns>(columns: Of): Schema<TableInput<Of>, Row<Of>[]>;
export function table(columns?: Columns): Schema<unknown, OpenRow[]> {
  if (columns !== undefined) checkColumns(columns);
  return ioSchema(
    () => ({ kind: 'table', ...(columns && { columns }) }),
    (value) => readTable(value, columns),
  );
}

function readTable(
  value: unknown,
  columns: Columns | undefined,
): SchemaResult<OpenRow[]> | Promise<SchemaResult<OpenRow[]>> {
  if (Array.isArray(value)) return columns ? fromRows(value, columns) : fromOpenRows(value);
  if (isRecord(value)) {
    return columns ? collectFromColumns(value, readersFor(columns)) : fromOpenColumns(value);
  }
  if (typeof value === 'string' || value instanceof Uint8Array || value instanceof Blob) {
    // Every replica imports the SDK, and few ever see a CSV.
    return import('../csv/read-csv.js').then(({ readCsv }) => readCsv(value, columns));
  }
  return refuse(expected('a table, as CSV, an array of rows or an object of columns', value));
}

function fromRows(rows: unknown[], columns: Columns): SchemaResult<OpenRow[]> {
  const stray = rows.findIndex((row) => !isRecord(row));
  if (stray !== -1) {
    return refuse(expected(`a row with ${Object.keys(columns).join(', ')}`, rows[stray]), stray);
  }
  return collectFromRows(rows as OpenRow[], readersFor(columns));
}

function readersFor(columns: Columns): ColumnReaders {
  return Object.entries(columns).map(([name, type]) => [name, CELL_READERS[type]]);
}

function checkColumns(columns: Columns): void {
  if (!isRecord(columns) || Object.keys(columns).length === 0) {
    throw new TypeError(
      `io.table() takes its columns, such as { age: 'number', name: 'string' }, ` +
        'or no argument to keep every column.',
    );
  }
  for (const [name, type] of Object.entries(columns)) {
    if (typeof type !== 'string' || !Object.hasOwn(CELL_READERS, type)) {
      throw new TypeError(
        `io.table(): column "${name}" must be 'number', 'integer', 'string' or 'boolean'.`,
      );
    }
  }
}
