import type { ColumnType } from '@troupe/protocol/control/manifest';
import type { Schema, SchemaIssue, SchemaResult } from '../schema.js';
import { expected, isList, isRecord, MAX_ISSUES, own, Refusal, refuse } from './issues.js';
import type { Columns, Row } from './rows.js';
import { ioSchema } from './shape.js';

type TableInput<Of extends Columns> =
  | readonly Row<Of>[]
  | { [Name in keyof Of]: ArrayLike<Row<Of>[Name]> }
  | string
  | Uint8Array
  | Blob;

const WANTED: Record<ColumnType, string> = {
  number: 'a number',
  string: 'text',
  boolean: 'true or false',
};

/**
 * Rows with these columns, from CSV, TSV, or JSON rows or columns. An empty cell is `null`, and
 * other columns are dropped.
 */
export function table<const Of extends Columns>(columns: Of): Schema<TableInput<Of>, Row<Of>[]> {
  checkColumns(columns);
  return ioSchema(
    () => ({ kind: 'table', columns }),
    (value) => readTable(value, columns) as SchemaResult<Row<Of>[]>,
  );
}

function readTable(
  value: unknown,
  columns: Columns,
): SchemaResult<Row[]> | Promise<SchemaResult<Row[]>> {
  if (Array.isArray(value)) return fromRows(value, columns);
  if (isRecord(value)) return fromColumns(value, columns);
  if (typeof value === 'string' || value instanceof Uint8Array || value instanceof Blob) {
    // Every replica imports the SDK, and few ever see a CSV.
    return import('./csv/read-csv.js').then(({ readCsv }) => readCsv(value, columns));
  }
  return refuse(expected('a table, as CSV, an array of rows or an object of columns', value));
}

function fromRows(rows: unknown[], columns: Columns): SchemaResult<Row[]> {
  const stray = rows.findIndex((row) => !isRecord(row));
  if (stray !== -1) {
    return refuse(expected(`a row with ${Object.keys(columns).join(', ')}`, rows[stray]), stray);
  }
  const cellAt = (at: number, name: string): unknown => own(rows[at] as Row, name);
  return collect(rows.length, columns, cellAt, (at, name) => [at, name]);
}

function fromColumns(lists: Record<string, unknown>, columns: Columns): SchemaResult<Row[]> {
  const names = Object.keys(columns);
  const length = names.map((name) => own(lists, name)).find(isList)?.length ?? 0;
  const issues = names.flatMap((name) => {
    const list = own(lists, name);
    if (!isList(list)) return { message: expected('a column of values', list), path: [name] };
    if (list.length === length) return [];
    return { message: `Has ${list.length} values, and the first column ${length}`, path: [name] };
  });
  if (issues.length > 0) return { issues };
  const cellAt = (at: number, name: string): unknown => (lists[name] as unknown[])[at];
  return collect(length, columns, cellAt, (at, name) => [name, at]);
}

function collect(
  length: number,
  columns: Columns,
  cellAt: (at: number, name: string) => unknown,
  pathAt: (at: number, name: string) => PropertyKey[],
): SchemaResult<Row[]> {
  const types = Object.entries(columns);
  const rows: Row[] = [];
  const issues: SchemaIssue[] = [];
  for (let at = 0; at < length && issues.length < MAX_ISSUES; at++) {
    const row: Row = {};
    for (const [name, type] of types) {
      const cell = readCell(cellAt(at, name), type);
      if (cell instanceof Refusal) issues.push({ message: cell.message, path: pathAt(at, name) });
      else row[name] = cell;
    }
    rows.push(row);
  }
  return issues.length > 0 ? { issues } : { value: rows };
}

function readCell(cell: unknown, type: ColumnType): Row[string] | Refusal {
  // A gRPC column cannot hold null, so data frames mark an empty cell with NaN.
  if (cell === null || Number.isNaN(cell)) return null;
  if (typeof cell === type) return cell as Row[string];
  if (typeof cell === 'bigint' && type === 'number') {
    const isExact = Number.isSafeInteger(Number(cell));
    return isExact ? Number(cell) : new Refusal(`${cell} has more digits than a number can keep`);
  }
  return new Refusal(expected(`${WANTED[type]} or null`, cell));
}

function checkColumns(columns: Columns): void {
  if (!isRecord(columns) || Object.keys(columns).length === 0) {
    throw new TypeError(`io.table() takes its columns, such as { age: 'number', name: 'string' }.`);
  }
  for (const [name, type] of Object.entries(columns)) {
    if (typeof type !== 'string' || !Object.hasOwn(WANTED, type)) {
      throw new TypeError(`io.table(): column "${name}" must be 'number', 'string' or 'boolean'.`);
    }
  }
}
