import { createRequire } from 'node:module';
import type * as Prom from 'prom-client';
import { type Family, toSeries } from './family.js';
import type { Definition, Labels, Series } from './series.js';

// prom-client's entry point also loads its push gateway, cluster support and OpenTelemetry, which
// would add about 10 MiB to every replica. So the four classes that record are loaded by their files.
const load = createRequire(import.meta.url);
const Registry: typeof Prom.Registry = load('prom-client/lib/registry');
const PromCounter: typeof Prom.Counter = load('prom-client/lib/counter');
const PromGauge: typeof Prom.Gauge = load('prom-client/lib/gauge');
const PromHistogram: typeof Prom.Histogram = load('prom-client/lib/histogram');

export type Counter = Prom.Counter.Internal;
export type Gauge = Prom.Gauge.Internal<string>;
export type Histogram = Prom.Histogram.Internal<string>;

/**
 * Records Troupe's own metrics in one process. Its registry is private, since prom-client's default
 * one belongs to the application. Bind a series once and keep it: it exists, at 0, from then on.
 */
export class Recorder {
  readonly #registry = new Registry();

  counter(definition: Definition, labels: Labels): Counter {
    const counter = this.#metric(PromCounter, definition, labels).labels(labels);
    counter.inc(0);
    return counter;
  }

  gauge(definition: Definition, labels: Labels): Gauge {
    const gauge = this.#metric(PromGauge, definition, labels).labels(labels);
    gauge.inc(0);
    return gauge;
  }

  /** Binding the same labels again starts that series afresh. */
  histogram(definition: Definition, labels: Labels): Histogram {
    const histogram = this.#metric(PromHistogram, definition, labels);
    histogram.zero(labels);
    return histogram.labels(labels);
  }

  /** Running totals since the process began. It waits for no I/O, so it settles in this loop turn. */
  async read(): Promise<Series[]> {
    const families: unknown = await this.#registry.getMetricsAsJSON();
    return (families as Family[]).flatMap(toSeries);
  }

  #metric<Kind extends Prom.Metric>(
    Class: new (settings: Prom.HistogramConfiguration<string> & { collect?: never }) => Kind,
    { name, help, bounds = [] }: Definition,
    labels: Labels,
  ): Kind {
    const known = this.#registry.getSingleMetric(name) as Kind | undefined;
    const labelNames = Object.keys(labels);
    const registers = [this.#registry];
    return known ?? new Class({ name, help, labelNames, buckets: [...bounds], registers });
  }
}
