export type Labels = Record<string, string>;

/** One metric with one set of labels. */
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

/** A series with its labels bound, so that counting costs an addition and nothing more. */
export class Tally {
  readonly series: Series;
  changed = true;

  constructor(definition: Definition, labels: Labels) {
    const length = definition.bounds ? definition.bounds.length + 2 : 1;
    this.series = { ...definition, labels, values: new Array<number>(length).fill(0) };
  }

  add(amount = 1): void {
    (this.series.values[0] as number) += amount;
    this.changed = true;
  }

  set(value: number): void {
    this.changed ||= this.series.values[0] !== value;
    this.series.values[0] = value;
  }

  observe(value: number): void {
    const { values, bounds = [] } = this.series;
    let bucket = 0;
    while (bucket < bounds.length && value > (bounds[bucket] as number)) bucket++;
    (values[bucket] as number)++;
    (values[bounds.length + 1] as number) += value;
    this.changed = true;
  }
}

/** The series of one process. */
export class Tallies {
  readonly #tallies = new Map<string, Tally>();

  /** Slow beside counting: keep the result. */
  of(definition: Definition, labels: Labels): Tally {
    const fresh = new Tally(definition, labels);
    const key = seriesKey(fresh.series);
    const known = this.#tallies.get(key);
    if (!known) this.#tallies.set(key, fresh);
    return known ?? fresh;
  }

  remove(unwanted: (series: Series) => boolean): void {
    for (const [key, { series }] of this.#tallies) if (unwanted(series)) this.#tallies.delete(key);
  }

  all(): Series[] {
    return [...this.#tallies.values()].map((tally) => tally.series);
  }

  /** The series that have changed since the last call, or else every one. */
  collect(everything = false): Series[] {
    const changed = [...this.#tallies.values()].filter((tally) => everything || tally.changed);
    for (const tally of changed) tally.changed = false;
    return changed.map(({ series }) => ({ ...series, values: [...series.values] }));
  }
}
