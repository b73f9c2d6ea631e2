import type { Counter, Recorder } from '@troupe/shared/metrics/recorder';
import type { Definition } from '@troupe/shared/metrics/series';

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
    const metrics = this.#bind(application, route);
    const routes = this.#byApplication.get(application) ?? new Map();
    this.#byApplication.set(application, routes.set(route, metrics));
    return metrics;
  }

  #bind(application: string, route: string): RouteMetrics {
    const duration = this.recorder.histogram(this.duration, { application, route });
    const byStatus = new Map<number | string, Counter>();
    return {
      record: (status, seconds) => {
        let requests = byStatus.get(status);
        if (!requests) {
          requests = this.recorder.counter(this.requests, {
            application,
            route,
            status: `${status}`,
          });
          byStatus.set(status, requests);
        }
        requests.inc();
        duration.observe(seconds);
      },
    };
  }
}
