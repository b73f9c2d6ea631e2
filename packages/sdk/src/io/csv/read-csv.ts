// A CSV as people save it gives the rows of a clean one, or an issue that names the row, the
// column and the cause. Nothing that can be read two ways is guessed.
import { charsetOf, decodeText } from '@troupe/shared/text';
import { type CsvError, parse } from 'csv-parse/sync';
import type { SchemaIssue, SchemaResult } from '../../schema.js';
import { MAX_ISSUES, Refusal, refuse } from '../issues.js';
import type { Columns, Row } from '../table.js';
import { readCell, unwrapFormula } from './cells.js';
import { findLayout, type Layout, parserOptions } from './layout.js';
import { type DecimalMark, provenMark } from './numbers.js';

/** `row` is counted from 1 at the top of the file, as a spreadsheet shows it. */
type Line = { row: number; cells: string[] };

export async function readCsv(
  source: string | Uint8Array | Blob,
  columns: Columns,
): Promise<SchemaResult<Row[]>> {
  const text = await textOf(source);
  if (text instanceof Refusal) return refuse(text.message);
  const layout = findLayout(text, Object.keys(columns));
  if (Array.isArray(layout)) return { issues: layout };
  const lines = dataLines(text, layout);
  return lines instanceof Refusal ? refuse(lines.message) : readRows(lines, layout, columns);
}

async function textOf(source: string | Uint8Array | Blob): Promise<string | Refusal> {
  const charset = source instanceof Blob ? charsetOf(source.type) : undefined;
  const content = source instanceof Blob ? new Uint8Array(await source.arrayBuffer()) : source;
  if (typeof content !== 'string' && isWorkbook(content)) {
    return new Refusal('This is a workbook or an archive. Save the sheet as CSV, and send that');
  }
  try {
    const text = typeof content === 'string' ? content : decodeText(content, charset);
    if (text.includes('\0')) return new Refusal('Expected CSV, received binary data');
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

function isWorkbook(bytes: Uint8Array): boolean {
  return ['504b0304', 'd0cf11e0'].includes(Buffer.from(bytes.subarray(0, 4)).toString('hex'));
}

function dataLines(text: string, layout: Layout, relaxQuotes = false): Line[] | Refusal {
  const { separator, header, headerRow } = layout;
  // Joined files and paged reports repeat the header.
  const repeatsHeader = (cells: string[]): boolean =>
    header.length > 1 && header.every((name, at) => name === cells[at]);
  try {
    const records = parse(text, { ...parserOptions(separator), relax_quotes: relaxQuotes });
    return records
      .map((cells, at) => ({ row: at + 1, cells: cells.map(unwrapFormula) }))
      .filter(({ row, cells }) => row > headerRow && cells.some(Boolean) && !repeatsHeader(cells));
  } catch (error) {
    const { code, records, column } = error as CsvError & { records: number; column: number };
    // A quote in the middle of a bare cell, as in 5" nail, can only be itself.
    if (code === 'INVALID_OPENING_QUOTE' && !relaxQuotes) return dataLines(text, layout, true);
    return new Refusal(
      `Row ${records + 1}, column "${header[column] ?? column + 1}": a quote is not closed where ` +
        'the cell ends. Inside a quoted cell, write a quote as ""',
    );
  }
}

function readRows(lines: Line[], layout: Layout, columns: Columns): SchemaResult<Row[]> {
  const located = Object.entries(columns).map(([name, type], column) => {
    return { name, type, place: layout.places[column]?.[0] as number };
  });
  const numeric = located.filter(({ type }) => type === 'number');
  const mark = decimalMark(
    lines.flatMap(({ cells }) => numeric.map(({ place }) => cells[place]?.trim() ?? '')),
    layout.separator,
  );
  const width = layout.header.findLastIndex(Boolean) + 1;
  const rows: Row[] = [];
  const issues: SchemaIssue[] = [];
  for (const [at, { row, cells }] of lines.entries()) {
    if (issues.length >= MAX_ISSUES) break;
    if (cells.length < width || cells.findLastIndex(Boolean) >= width) {
      issues.push({ message: describeMisfit(row, cells, layout.header, width), path: [at] });
      continue;
    }
    const values: Row = {};
    for (const { name, type, place } of located) {
      const cell = readCell(cells[place] as string, type, mark);
      if (cell instanceof Refusal) {
        issues.push({ message: `Row ${row}, column "${name}": ${cell.message}`, path: [at, name] });
      } else values[name] = cell;
    }
    rows.push(values);
  }
  return issues.length > 0 ? { issues } : { value: rows };
}

function decimalMark(cells: string[], separator: string): DecimalMark | undefined {
  const proven = provenMark(cells);
  if (proven) return proven === 'both' ? undefined : proven;
  // Locales that write 1.234 for a thousand save with semicolons or tabs.
  const isPlain = separator !== ';' && separator !== '\t';
  return isPlain && !cells.some((cell) => cell.includes(',')) ? '.' : undefined;
}

/** Which cell is missing or split cannot be known, and a guess would shift the others. */
function describeMisfit(row: number, cells: string[], header: string[], width: number): string {
  const counts = `Row ${row} has ${cells.length} of the header's ${width} cells`;
  return cells.length < width
    ? `${counts}, and ends before column "${header[cells.length]}". Complete it or remove it`
    : `Row ${row} goes on past the last column, "${header[width - 1]}". ` +
        'Put quotes around a cell that holds the separator';
}
