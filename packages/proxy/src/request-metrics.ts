import type { Counter, Recorder } from '@troupe/shared/metrics/recorder';
import type { Definition, Labels } from '@troupe/shared/metrics/series';

/** Counts and times the requests of one route. */
export interface RouteMetrics {
  record(status: number | string, seconds: number): void;
}

/** One protocol's request counter and duration histogram, with labels bound once for each route. */
export class RequestMetrics {
  readonly #byApplication = new Map<string, Map<string, RouteMetrics>>();

  constructor(
    private readonly recorder: Recorder,
    private readonly requests: Definition,
    private readonly duration: Definition,
  ) {}

  /** Both must come from the routing table, never from a client. Use '' for "none matched". */
  of(application: string, route: string): RouteMetrics {
    const known = this.#byApplication.get(application)?.get(route);
    if (known) return known;
    const labels = { application, route };
    const metrics = bindRequestMetrics(this.recorder, this.requests, this.duration, labels);
    const routes = this.#byApplication.get(application) ?? new Map();
    this.#byApplication.set(application, routes.set(route, metrics));
    return metrics;
  }
}

export function bindRequestMetrics(
  recorder: Recorder,
  requests: Definition,
  duration: Definition,
  labels: Labels,
): RouteMetrics {
  const durations = recorder.histogram(duration, labels);
  const byStatus = new Map<number | string, Counter>();
  return {
    record(status, seconds) {
      let counter = byStatus.get(status);
      if (!counter) {
        counter = recorder.counter(requests, { ...labels, status: `${status}` });
        byStatus.set(status, counter);
      }
      counter.inc();
      durations.observe(seconds);
    },
  };
}
