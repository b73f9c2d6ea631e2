import { createRequire } from 'node:module';
import type * as Prom from 'prom-client';
import { type Family, toSeries } from './family.js';
import type { Definition, Labels, Series } from './series.js';

// prom-client's entry point also loads its push gateway, cluster support and OpenTelemetry, which
// would add about 10 MiB to every replica. So the three classes that record are loaded by their files.
const load = createRequire(import.meta.url);
const PromCounter: typeof Prom.Counter = load('prom-client/lib/counter');
const PromGauge: typeof Prom.Gauge = load('prom-client/lib/gauge');
const PromHistogram: typeof Prom.Histogram = load('prom-client/lib/histogram');

export type Counter = Prom.Counter.Internal;
export type Gauge = Prom.Gauge.Internal<string>;
export type Histogram = Prom.Histogram.Internal<string>;

/**
 * Records Troupe's own metrics in one process, in no registry, since prom-client's default one
 * belongs to the application. Bind a series once and keep it: it exists, at 0, from then on.
 *
 * Each series is a metric of its own with no labels, which are added when it is read. prom-client
 * checks and hashes a metric's labels at every observation, which costs five times the rest.
 */
export class Recorder {
  readonly #series = new Map<string, { metric: Prom.Metric; labels: Labels }>();

  counter(definition: Definition, labels: Labels): Counter {
    return this.#metric(PromCounter, definition, labels);
  }

  gauge(definition: Definition, labels: Labels): Gauge {
    return this.#metric(PromGauge, definition, labels);
  }

  histogram(definition: Definition, labels: Labels): Histogram {
    return this.#metric(PromHistogram, definition, labels);
  }

  /** Running totals since the process began. It waits for no I/O, so it settles in this loop turn. */
  async read(): Promise<Series[]> {
    const all = [...this.#series.values()].map(async ({ metric, labels }) => {
      const family: unknown = await metric.get();
      return toSeries(family as Family).map((series) => ({ ...series, labels }));
    });
    return (await Promise.all(all)).flat();
  }

  #metric<Kind extends Prom.Metric>(
    Class: new (settings: Prom.HistogramConfiguration<string> & { collect?: never }) => Kind,
    { name, help, bounds = [] }: Definition,
    labels: Labels,
  ): Kind {
    const key = JSON.stringify([name, Object.entries(labels).sort()]);
    const known = this.#series.get(key)?.metric as Kind | undefined;
    const metric = known ?? new Class({ name, help, buckets: [...bounds], registers: [] });
    this.#series.set(key, { metric, labels });
    return metric;
  }
}
