// Finds a CSV's separator and header. The columns are known, so nothing here is statistical: the
// right separator is the one under which some row holds their names.
import type { SchemaIssue } from '../../schema.js';
import { quote } from '../issues.js';
import { recordsOf } from './records.js';

export const SEPARATORS = [',', ';', '\t', '|'];
/** For a file of one column, where a comma is part of the cell. Text never holds this character. */
const NO_SEPARATOR = '\0';
export const MAX_HEADER_ROW = 100;
export const MAX_SEARCHED_CHARACTERS = 1 << 20;
const MAX_LISTED_CELLS = 12;

export interface Layout {
  separator: string;
  header: string[];
  /** Counted from 1, as a spreadsheet shows it. */
  headerRow: number;
  /** For each column, every place in the header that has its name. */
  places: number[][];
}

export function findLayout(text: string, names: string[]): Layout | SchemaIssue[] {
  const start = text.slice(0, MAX_SEARCHED_CHARACTERS);
  let best: Layout | undefined;
  for (const separator of SEPARATORS) {
    for (const { row, cells } of recordsOf(start, separator)) {
      if (row > MAX_HEADER_ROW) break;
      const layout = { separator, header: cells, headerRow: row, places: locate(names, cells) };
      if (!best || isBetter(layout, best)) best = layout;
    }
  }
  if (!best) return [{ message: `Expected a header row with ${names.join(', ')}, found none` }];
  const issues = checkHeader(best, names);
  if (issues.length > 0) return issues;
  return best.header.length === 1 ? { ...best, separator: NO_SEPARATOR } : best;
}

function isBetter(layout: Layout, than: Layout): boolean {
  const found = ({ places }: Layout): number => places.filter((at) => at.length > 0).length;
  const lead =
    found(layout) - found(than) ||
    than.headerRow - layout.headerRow ||
    layout.header.length - than.header.length;
  return lead > 0;
}

/** `Sepal Length`, `sepal_length` and `Sepal.Length` are all `sepalLength`. */
function simplify(name: string): string {
  return name
    .normalize('NFKC')
    .toLowerCase()
    .replace(/^#|[\s\p{Cf}_.-]/gu, '');
}

function locate(names: string[], header: string[]): number[][] {
  const simplified = header.map((cell) => (names.includes(cell) ? undefined : simplify(cell)));
  const placesOf = (name: string, cells: (string | undefined)[]): number[] =>
    cells.flatMap((cell, at) => (cell && cell === name ? [at] : []));
  return names.map((name) =>
    header.includes(name) ? placesOf(name, header) : placesOf(simplify(name), simplified),
  );
}

function checkHeader({ header, headerRow, places }: Layout, names: string[]): SchemaIssue[] {
  const cells = header.filter(Boolean);
  const listed = cells.slice(0, MAX_LISTED_CELLS).map(quote).join(', ');
  const more = cells.length > MAX_LISTED_CELLS ? ', …' : '';
  const taken = places.flat();
  return names.flatMap((name, column) => {
    const [place, second] = places[column] as number[];
    const fault =
      place === undefined
        ? `has no column "${name}"`
        : second !== undefined || taken.indexOf(place) !== taken.lastIndexOf(place)
          ? `does not tell which column is "${name}"`
          : undefined;
    const message = `The header (row ${headerRow}) ${fault}. It has ${listed}${more}`;
    return fault ? [{ message, path: [name] }] : [];
  });
}
