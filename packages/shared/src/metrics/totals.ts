import { type Series, seriesKey, Tallies } from './series.js';

/**
 * Sums the series of many processes. Counters and histograms keep what a process added after it is
 * gone, so they never fall. A gauge counts only while its process lives.
 */
export class Totals {
  readonly #sums = new Tallies();
  readonly #lastBySource = new Map<string, Map<string, Series>>();

  /** `reported` holds running totals, so a report that is lost or repeated does no harm. */
  update(source: string, reported: readonly Series[]): void {
    const last = this.#lastBySource.get(source) ?? new Map<string, Series>();
    this.#lastBySource.set(source, last);
    for (const series of reported) {
      const key = seriesKey(series);
      const before = last.get(key)?.values ?? [];
      // A user's counter that was reset starts again from nothing.
      const counts = series.bounds ? series.values.slice(0, -1) : series.values;
      const reset =
        series.type !== 'gauge' && counts.some((count, at) => count < (before[at] ?? 0));
      this.#add(series, reset ? [] : before);
      last.set(key, series);
    }
  }

  /** The process is out of touch. If it returns, its counters go on from where they were. */
  dropGauges(source: string): void {
    const gauges = [...(this.#lastBySource.get(source)?.values() ?? [])]
      .filter((series) => series.type === 'gauge')
      .map((series) => ({ ...series, values: [0] }));
    this.update(source, gauges);
  }

  /** The process will never report again. */
  forget(source: string): void {
    this.dropGauges(source);
    this.#lastBySource.delete(source);
  }

  /** For series that will never be reported again. */
  remove(unwanted: (series: Series) => boolean): void {
    this.#sums.remove(unwanted);
    for (const last of this.#lastBySource.values()) {
      for (const [key, series] of last) if (unwanted(series)) last.delete(key);
    }
  }

  all(): Series[] {
    return this.#sums.all();
  }

  collect(everything = false): Series[] {
    return this.#sums.collect(everything);
  }

  #add({ labels, values, ...definition }: Series, before: readonly number[]): void {
    const sum = this.#sums.of(definition, labels);
    for (const [at, value] of values.entries()) {
      (sum.series.values[at] as number) += value - (before[at] ?? 0);
    }
    sum.changed = true;
  }
}
