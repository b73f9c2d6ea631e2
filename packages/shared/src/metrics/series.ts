export type Labels = Record<string, string>;

/** One metric with one set of labels, in the form that processes report to each other. */
export interface Series {
  name: string;
  help: string;
  type: 'counter' | 'gauge' | 'histogram';
  labels: Labels;
  /** One number or, for a histogram, the count in each bucket, the count beyond, and the sum. */
  values: number[];
  /** A histogram's upper bounds. */
  bounds?: readonly number[];
}

export type Definition = Pick<Series, 'name' | 'help' | 'type' | 'bounds'>;

export function seriesKey({ name, labels, bounds }: Series): string {
  return `${name}${JSON.stringify(labels)}${bounds ?? ''}`;
}

/** The latest values of some series. It knows which have changed, so that a report holds no others. */
export class SeriesTable {
  readonly #latest = new Map<string, Series>();
  readonly #changed = new Map<string, Series>();

  get(key: string): Series | undefined {
    return this.#latest.get(key);
  }

  set(series: Series, key = seriesKey(series)): void {
    const before = this.#latest.get(key)?.values;
    if (before?.every((value, at) => value === series.values[at])) return;
    this.#latest.set(key, series);
    this.#changed.set(key, series);
  }

  setAll(list: readonly Series[]): void {
    for (const series of list) this.set(series);
  }

  remove(unwanted: (series: Series) => boolean): void {
    for (const [key, series] of this.#latest) {
      if (!unwanted(series)) continue;
      this.#latest.delete(key);
      this.#changed.delete(key);
    }
  }

  all(): Series[] {
    return [...this.#latest.values()];
  }

  /** The series that have changed since the last call, or else every one. */
  collect(everything = false): Series[] {
    const series = [...(everything ? this.#latest : this.#changed).values()];
    this.#changed.clear();
    return series;
  }
}
