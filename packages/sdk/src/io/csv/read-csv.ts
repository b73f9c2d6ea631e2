// A CSV as people save it gives the rows of a clean one, or an issue that names the row, the
// column and the cause. Nothing that can be read two ways is guessed.
import type { ColumnType } from '@troupe/protocol/control/manifest';
import { parseMediaType } from '@troupe/shared/bytes/media-type';
import { decodeText, lineAt } from '@troupe/shared/bytes/text';
import type { SchemaIssue, SchemaResult } from '../../schema.js';
import { MAX_ISSUES, quote, Refusal, refuse } from '../issues.js';
import { noteColumnTypes } from '../table/column-types.js';
import { blankRow, type Columns, MAX_OPEN_CELLS, type Row, TOO_MANY_CELLS } from '../table/rows.js';
import { readCell } from './cells.js';
import { findLayout, type Layout } from './layout.js';
import { decimalMark } from './numbers.js';
import { findOpenLayout } from './open-layout.js';
import { describeOtherFormat } from './other-formats.js';
import { type CsvRecord, recordsOf } from './records.js';
import { Totals } from './totals.js';

export async function readCsv(
  source: string | Uint8Array | Blob,
  columns: Columns | undefined,
): Promise<SchemaResult<Row[]>> {
  const text = await textOf(source);
  if (text instanceof Refusal) return refuse(text.message);
  if (!columns) return readOpenCsv(text);
  const layout = findLayout(text, Object.keys(columns));
  if (Array.isArray(layout)) return { issues: layout };
  return readRows(text, layout, Object.entries(columns), { isOpen: false });
}

/** Every column, as text. */
function readOpenCsv(text: string): SchemaResult<Row[]> {
  const layout = findOpenLayout(text);
  if (Array.isArray(layout)) return { issues: layout };
  const names = layout.header.slice(0, layout.places.length);
  // A cell takes at least one character, so a shorter text needs no count.
  if (text.length > MAX_OPEN_CELLS) {
    let cells = 0;
    for (const _ of dataRecords(text, layout)) {
      cells += names.length;
      if (cells > MAX_OPEN_CELLS) return refuse(TOO_MANY_CELLS);
    }
  }
  const rows = readRows(
    text,
    layout,
    names.map((name) => [name, 'string']),
    { isOpen: true },
  );
  if (rows.issues) return rows;
  return { value: noteColumnTypes(rows.value, new Map(names.map((name) => [name, undefined]))) };
}

async function textOf(source: string | Uint8Array | Blob): Promise<string | Refusal> {
  const charset = source instanceof Blob ? parseMediaType(source.type).charset : undefined;
  const content = source instanceof Blob ? new Uint8Array(await source.arrayBuffer()) : source;
  const otherFormat = typeof content === 'string' ? undefined : describeOtherFormat(content);
  if (otherFormat) return new Refusal(otherFormat);
  try {
    const text = typeof content === 'string' ? content : decodeText(content, charset);
    if (text.includes('\0')) {
      const line = lineAt(text, text.indexOf('\0'));
      return new Refusal(`Expected CSV text, but line ${line} holds a zero byte`);
    }
    // DOS tools end a file with Ctrl-Z. Joined files have a byte-order mark at each join.
    const end = text.endsWith('\x1a') ? -1 : undefined;
    return text
      .slice(0, end)
      .replace(/\r\r\n|\r\n?/g, '\n')
      .replace(/^\ufeff/gm, '');
  } catch (error) {
    return new Refusal((error as Error).message);
  }
}

function* dataRecords(
  text: string,
  { separator, header, headerRow }: Layout,
): Generator<CsvRecord> {
  for (const record of recordsOf(text, separator)) {
    // Joined files and paged reports repeat the header.
    const isHeader = header.length > 1 && header.every((name, at) => name === record.cells[at]);
    if (record.row > headerRow && !isHeader) yield record;
  }
}

function readRows(
  text: string,
  layout: Layout,
  types: [name: string, type: ColumnType][],
  { isOpen }: { isOpen: boolean },
): SchemaResult<Row[]> {
  const located = types.map(([name, type], column) => {
    return { name, type, place: layout.places[column]?.[0] as number };
  });
  const numeric = located.filter(({ type }) => type === 'number' || type === 'integer');
  function* numberCells(): Generator<string> {
    for (const { cells } of dataRecords(text, layout)) {
      for (const { place } of numeric) yield cells[place]?.trim() ?? '';
    }
  }
  const mark = numeric.length > 0 ? decimalMark(numberCells(), layout.separator) : undefined;
  const header = layout.header.slice(0, layout.header.findLastIndex(Boolean) + 1);
  // Any column of an open table may hold numbers, as text.
  const totals = new Totals((isOpen ? located : numeric).map(({ name }) => name));
  const blank = blankRow(types.map(([name]) => name));
  const rows: Row[] = [];
  const issues: SchemaIssue[] = [];
  for (const record of dataRecords(text, layout)) {
    if (issues.length >= MAX_ISSUES) break;
    const values: Row = { ...blank };
    const at = rows.push(values) - 1;
    const misfit = describeMisfit(record, header);
    if (misfit) {
      issues.push({ message: misfit, path: [at] });
      continue;
    }
    const fault = (name: string, cause: string): void => {
      issues.push({ message: `Row ${record.row}, column "${name}": ${cause}`, path: [at, name] });
    };
    for (const { name, type, place } of located) {
      const cell = readCell(record.cells[place] as string, type, mark);
      if (cell instanceof Refusal) fault(name, cell.message);
      else values[name] = cell;
    }
    const totalled = totals.check(record.cells, values);
    if (totalled !== undefined) fault(totalled, 'this is a total of the rows above. Remove it');
  }
  return issues.length > 0 ? { issues } : { value: rows };
}

/** Why a row does not fit the header. It is never repaired: a guess could shift its cells. */
function describeMisfit(record: CsvRecord, header: string[]): string | undefined {
  const { row, cells } = record;
  const column = (at: number): string => quote(header[at] || String(at + 1));
  if (record.hasOpenQuote) {
    const cause = 'a quote is not closed where the cell ends. Inside quotes, write a quote as ""';
    return `Row ${row}, column ${column(cells.length - 1)}: ${cause}`;
  }
  if (cells.length < header.length) {
    const counts = `Row ${row} has ${cells.length} of the header's ${header.length} cells`;
    return `${counts}, and ends before column ${column(cells.length)}. Complete it or remove it`;
  }
  if (cells.findLastIndex(Boolean) < header.length) return undefined;
  const remedy = 'Put quotes around a cell that holds the separator';
  return `Row ${row} goes on past the last column, ${column(header.length - 1)}. ${remedy}`;
}
