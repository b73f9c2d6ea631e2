// Splits CSV text into cells, only as far as it is asked to. Not papaparse: it splits `a, "Li, Bo"`
// in three and lets a quote in a title swallow the header, and mending that took 4 times as long.

/** `row` is counted from 1 at the top of the file, as a spreadsheet shows it. */
export interface CsvRecord {
  row: number;
  cells: string[];
  /** The last cell opens a quote that does not close where a cell ends, so the rest is unknown. */
  hasOpenQuote: boolean;
}

/** The rows that hold anything. Lines end in `\n`. Spaces around a cell go, unless in quotes. */
export function* recordsOf(text: string, separator: string): Generator<CsvRecord> {
  const endsCell = (at: number): boolean =>
    at >= text.length || text[at] === separator || text[at] === '\n';
  function pastSpaces(from: number): number {
    let at = from;
    while (!endsCell(at) && (text[at] === ' ' || text[at] === '\t')) at++;
    return at;
  }

  for (let at = 0, row = 1; at < text.length; row++) {
    const cells: string[] = [];
    let hasOpenQuote = false;
    do {
      const start = pastSpaces(at);
      // Only at the start of a cell is a quote special: in 5" nail it can only be itself.
      const close = text[start] === '"' ? closingQuote(text, start) : undefined;
      if (close !== undefined && close !== -1 && endsCell(pastSpaces(close + 1))) {
        cells.push(unwrapFormula(text.slice(start + 1, close).replaceAll('""', '"')));
        at = pastSpaces(close + 1);
      } else if (close === undefined) {
        for (at = start; !endsCell(at); ) at++;
        cells.push(unwrapFormula(text.slice(start, at).trim()));
      } else {
        hasOpenQuote = true;
        cells.push('"');
        for (at = start; at < text.length && text[at] !== '\n'; ) at++;
      }
    } while (text[at++] === separator);
    if (cells.some(Boolean)) yield { row, cells, hasOpenQuote };
  }
}

function closingQuote(text: string, opening: number): number {
  let at = text.indexOf('"', opening + 1);
  while (at !== -1 && text[at + 1] === '"') at = text.indexOf('"', at + 2);
  return at;
}

/** Exporters write ="007" to keep a spreadsheet from dropping the zeros. */
function unwrapFormula(cell: string): string {
  return cell[0] === '=' ? (/^="([^"]*)"$/.exec(cell)?.[1] ?? cell) : cell;
}
