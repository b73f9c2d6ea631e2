import { METRICS } from '@troupe/shared/metrics/catalogue';
import { Recorder } from '@troupe/shared/metrics/recorder';
import type { Series } from '@troupe/shared/metrics/series';
import { bindRequestMetrics, type RouteMetrics } from '../request-metrics.js';

/** Of one application. Every canary brings new labels, and a proxy may run for months. */
const MAX_RELEASES = 8;

/** The requests of each side of an application's latest canaries. */
export class ReleaseMetrics {
  /** By application and then by release, the one last asked for at the end. */
  readonly #kept = new Map<string, Map<string, { recorder: Recorder; metrics: RouteMetrics }>>();

  of(application: string, release: string): RouteMetrics {
    const releases = this.#kept.get(application) ?? new Map();
    const kept = releases.get(release) ?? bind(application, release);
    releases.delete(release);
    this.#kept.set(application, releases.set(release, kept));
    if (releases.size > MAX_RELEASES) releases.delete(releases.keys().next().value);
    return kept.metrics;
  }

  async read(): Promise<Series[]> {
    const all = [...this.#kept.values()].flatMap((releases) => [...releases.values()]);
    return (await Promise.all(all.map(({ recorder }) => recorder.read()))).flat();
  }

  hasForgotten({ labels: { application = '', release } }: Series): boolean {
    return release !== undefined && !this.#kept.get(application)?.has(release);
  }
}

function bind(application: string, release: string): { recorder: Recorder; metrics: RouteMetrics } {
  const recorder = new Recorder();
  const { releaseRequests, releaseDuration } = METRICS;
  const labels = { application, release };
  return {
    recorder,
    metrics: bindRequestMetrics(recorder, releaseRequests, releaseDuration, labels),
  };
}
