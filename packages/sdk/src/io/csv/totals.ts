import type { Row } from '../table/rows.js';

const LABEL =
  /^((grand|sub)[ -]?)?(totals?|totale|totaal|sum|summe|suma|somme|gesamt|итого|合計|合计):?$/i;
/** A sheet adds its numbers up before it rounds them for saving. */
const TOLERANCE = 0.005;

/** Notices a row of totals, which would otherwise pass for data. */
export class Totals {
  readonly #sums: { name: string; sum: number }[];

  constructor(numberColumns: string[]) {
    this.#sums = numberColumns.map((name) => ({ name, sum: 0 }));
  }

  /**
   * Takes each row in turn. If it is labelled as a total and adds up the rows above, gives the
   * column where it does. The label alone proves nothing: Total is a company, too.
   */
  check(cells: string[], row: Row): string | undefined {
    const isLabelled = LABEL.test(cells.find(Boolean) ?? '');
    for (const column of this.#sums) {
      const value = Number(row[column.name] ?? 0);
      const addsUp = Math.abs(value - column.sum) < Math.abs(column.sum) * TOLERANCE;
      if (isLabelled && addsUp) return column.name;
      column.sum += value;
    }
    return undefined;
  }
}
