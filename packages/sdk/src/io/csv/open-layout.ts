// Finds a CSV's separator and header where no column is known. The header is the first row of
// several cells, and the right separator is the one under which the rows below it fit.
import type { SchemaIssue } from '../../schema.js';
import { quote } from '../issues.js';
import { MAX_OPEN_COLUMNS, TOO_MANY_COLUMNS } from '../table/rows.js';
import { type Layout, MAX_HEADER_ROW, MAX_SEARCHED_CHARACTERS, SEPARATORS } from './layout.js';
import { type CsvRecord, recordsOf } from './records.js';

const SAMPLED_ROWS = 2 * MAX_HEADER_ROW;
const JSON_TEXT = /^\s*(\{\s*"|\[\s*[[{]|\[.*\]\s*$)/;
const NUMBER = /^[+-]?\d[\d.,]*$/;

/** The file as one separator splits it. */
interface Reading {
  separator: string;
  titles: CsvRecord[];
  header: CsvRecord;
  /** The sampled rows below the header that have its width. */
  fitting: CsvRecord[];
  misfits: number;
}

export function findOpenLayout(text: string): Layout | SchemaIssue[] {
  const isLong = text.length > MAX_SEARCHED_CHARACTERS;
  const start = isLong ? text.slice(0, text.lastIndexOf('\n', MAX_SEARCHED_CHARACTERS) + 1) : text;
  if (JSON_TEXT.test(start)) {
    return [{ message: 'Expected CSV, received JSON. Send it as application/json' }];
  }
  const [best, second] = SEPARATORS.flatMap((separator) => read(start, separator) ?? []).sort(
    (a, b) => rank(a, b) || widthOf(b.header) - widthOf(a.header),
  );
  if (!best) return oneColumn(start);
  const doubt =
    second && rank(best, second) === 0
      ? twoSeparators(best, second)
      : (checkTitles(best) ?? checkNamed(best));
  return doubt ? [{ message: doubt }] : layoutOf(best.header, best.separator);
}

function read(text: string, separator: string): Reading | undefined {
  const records: CsvRecord[] = [];
  for (const record of recordsOf(text, separator)) {
    if (records.push(record) === SAMPLED_ROWS) break;
  }
  const at = records.findIndex((record) => widthOf(record) > 1 && !isSeparatorHint(record));
  const header = records[at];
  if (!header || header.row > MAX_HEADER_ROW) return undefined;
  const [below, width] = [records.slice(at + 1), widthOf(header)];
  const fitting = below.filter((row) => row.cells.length >= width && widthOf(row) <= width);
  const misfits = below.length - fitting.length;
  // In a file of one column, a few cells may hold what looks like a separator.
  if (at > 0 && fitting.length <= misfits) return undefined;
  return { separator, titles: records.slice(0, at), header, fitting, misfits };
}

/** Without the empty cells at its end. */
function widthOf({ cells }: CsvRecord): number {
  return cells.findLastIndex(Boolean) + 1;
}

/** Excel reads a first line such as `sep=;`. */
function isSeparatorHint({ cells }: CsvRecord): boolean {
  return /^sep=.?$/i.test(cells[0] ?? '');
}

/** Below 0 if `a` is the better reading. */
function rank(a: Reading, b: Reading): number {
  return b.fitting.length - a.fitting.length || a.header.row - b.header.row;
}

function twoSeparators(one: Reading, other: Reading): string {
  const both = `${quote(one.separator)} or ${quote(other.separator)}`;
  return `The separator could be ${both}. Put quotes around the header's cells`;
}

/** A lone cell above a wider row is a title, or the header of a single column. */
function checkTitles({ titles, header, fitting, separator }: Reading): string | undefined {
  const last = titles.at(-1);
  if (!last || isSeparatorHint(last)) return undefined;
  const isNumber = (cell: string): boolean => NUMBER.test(cell);
  const isSetApart = last.cells.length > 1 || last.row + 1 < header.row;
  const headsNumbers = fitting.some(({ cells }) => cells.some(isNumber));
  if (!header.cells.some(isNumber) && (isSetApart || headsNumbers)) return undefined;
  return (
    `The header could be row ${titles[0]?.row} or row ${header.row}. Remove the rows above it, ` +
    `or in a file of one column, put quotes around cells that hold ${quote(separator)}`
  );
}

/** A spreadsheet pads a title, or the upper row of a double header, to the table's width. */
function checkNamed({ header, fitting, misfits }: Reading): string | undefined {
  if (header.cells.at(-1) || fitting.length > 0 || misfits === 0) return undefined;
  return `Row ${header.row} does not name every column. Complete it, or remove it if it is a title`;
}

function oneColumn(text: string): Layout | SchemaIssue[] {
  const [header] = recordsOf(text, ',');
  if (header) return layoutOf(header, ',');
  return [{ message: `Expected a header row in the first ${MAX_SEARCHED_CHARACTERS} characters` }];
}

/** A column with no name, as pandas writes its index, has the name `""`. */
function layoutOf(record: CsvRecord, separator: string): Layout | SchemaIssue[] {
  const { row, cells, hasOpenQuote } = record;
  if (hasOpenQuote) return [{ message: `The header (row ${row}) has a quote that is not closed` }];
  const names = cells.slice(0, widthOf(record));
  if (names.length > MAX_OPEN_COLUMNS) return [{ message: TOO_MANY_COLUMNS }];
  const seen = new Set<string>();
  for (const name of names) {
    if (seen.has(name)) {
      const twice = name ? `two columns ${quote(name)}` : 'two columns with no name';
      return [{ message: `The header (row ${row}) has ${twice}. Give each a name of its own` }];
    }
    seen.add(name);
  }
  return { separator, header: cells, headerRow: row, places: names.map((_, at) => [at]) };
}
