import type { SchemaIssue, SchemaResult } from '../../schema.js';
import { expected, isList, MAX_ISSUES, own, Refusal } from '../issues.js';
import { blankRow, type OpenRow } from './rows.js';
import type { CellReader } from './table-cell.js';

/** The columns to keep, in order. */
export type ColumnReaders = readonly (readonly [name: string, read: CellReader])[];

export function collectFromRows(
  rows: readonly Record<string, unknown>[],
  readers: ColumnReaders,
): SchemaResult<OpenRow[]> {
  const cellAt = (at: number, name: string): unknown => own(rows[at] as OpenRow, name);
  return collect(rows.length, readers, cellAt, (at, name) => [at, name]);
}

export function collectFromColumns(
  lists: Record<string, unknown>,
  readers: ColumnReaders,
): SchemaResult<OpenRow[]> {
  const names = readers.map(([name]) => name);
  const length = names.map((name) => own(lists, name)).find(isList)?.length ?? 0;
  const issues = names.flatMap((name) => {
    const list = own(lists, name);
    if (!isList(list)) return { message: expected('a column of values', list), path: [name] };
    if (list.length === length) return [];
    return { message: `Has ${list.length} values, and the first column ${length}`, path: [name] };
  });
  if (issues.length > 0) return { issues };
  const cellAt = (at: number, name: string): unknown => (lists[name] as unknown[])[at];
  return collect(length, readers, cellAt, (at, name) => [name, at]);
}

function collect(
  length: number,
  readers: ColumnReaders,
  cellAt: (at: number, name: string) => unknown,
  pathAt: (at: number, name: string) => PropertyKey[],
): SchemaResult<OpenRow[]> {
  const blank = blankRow(readers.map(([name]) => name));
  const rows: OpenRow[] = [];
  const issues: SchemaIssue[] = [];
  for (let at = 0; at < length && issues.length < MAX_ISSUES; at++) {
    const row = { ...blank };
    for (const [name, read] of readers) {
      const given = cellAt(at, name);
      // A gRPC column cannot hold null, so data frames mark an empty cell with NaN.
      const cell = given === null || Number.isNaN(given) ? null : read(given);
      if (cell instanceof Refusal) issues.push({ message: cell.message, path: pathAt(at, name) });
      else row[name] = cell;
    }
    rows.push(row);
  }
  return issues.length > 0 ? { issues } : { value: rows };
}
