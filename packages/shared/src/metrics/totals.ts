import { type Series, SeriesTable, seriesKey } from './series.js';

/**
 * Sums the series of many processes. Counters and histograms keep what a process added after it is
 * gone, so they never fall. A gauge counts only while its process lives.
 *
 * prom-client's aggregation cannot do this part: it sums only the reports that it is given, so
 * counters would fall when a replica ends, and it would go over every process at each scrape.
 */
export class Totals {
  readonly #sums = new SeriesTable();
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
      this.#add(key, series, reset ? [] : before);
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

  #add(key: string, series: Series, before: readonly number[]): void {
    const sums = this.#sums.get(key)?.values ?? [];
    const values = series.values.map((value, at) => (sums[at] ?? 0) + (value - (before[at] ?? 0)));
    this.#sums.set({ ...series, values }, key);
  }
}
