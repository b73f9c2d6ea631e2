import type { Activity, ActivityPoint, Traffic } from '@troupe/protocol/control/status';
import type { Series } from '@troupe/shared/metrics/series';
import {
  type ActivityCounts,
  AT,
  countsByDeployment,
  emptyCounts,
  latencyQuantileMs,
} from './activity-counts.js';
import { countParameter } from './count-parameter.js';

const HISTORY_SECONDS = 300;
const TRAFFIC_SECONDS = 60;
/** A member's first report to a new controller holds all that it ever counted. That is no burst. */
const WARM_UP_MS = 3000;
/**
 * Members report on their own clocks, so one sample may catch no report and the next one two. An
 * even average would show that as a dip and a spike; this taper keeps it within a twelfth.
 */
const WEIGHTS = [1, 2, 3, 3, 2, 1];

interface Sample {
  time: number;
  seconds: number;
  /** Gauges as they stood, and what the counters gained. Idle deployments are left out. */
  changes: Map<string, ActivityCounts>;
}

/** Five minutes of each deployment and application. Points are worked out only when asked for. */
export class ActivityHistory {
  readonly #samples: Sample[] = [];
  #totals = new Map<string, ActivityCounts>();
  #startedAt: number | undefined;

  /** `now` is on the monotonic clock. */
  sample(series: readonly Series[], now: number): void {
    this.#startedAt ??= now;
    const elapsedMs = now - (this.#samples.at(-1)?.time ?? now - 1000);
    const warm = now - this.#startedAt >= WARM_UP_MS;
    const totals = countsByDeployment(series);
    const changes = new Map<string, ActivityCounts>();
    for (const [key, total] of totals) {
      const before = warm ? this.#totals.get(key) : total;
      const change = total.map((value, at) =>
        at < AT.requests ? value : Math.max(0, value - (before?.[at] ?? 0)),
      );
      if (change.some((value) => value > 0)) changes.set(key, change);
    }
    this.#totals = totals;
    this.#samples.push({ time: now, seconds: elapsedMs / 1000, changes });
    if (this.#samples.length > HISTORY_SECONDS + WEIGHTS.length) this.#samples.shift();
  }

  /** `seconds` asks for only the newest points. `offsetMs` is added to their times. */
  read(params: URLSearchParams, offsetMs = 0): Activity {
    const key = `${params.get('application') ?? 'default'}/${params.get('deployment') ?? ''}`;
    const count = countParameter(params, 'seconds', {
      usual: HISTORY_SECONDS,
      most: HISTORY_SECONDS,
    });
    const points: ActivityPoint[] = [];
    for (let end = this.#samples.length; end > 0 && points.length < count; end--) {
      const window = this.#samples.slice(Math.max(0, end - WEIGHTS.length), end);
      const point = pointOf(window.reverse(), key);
      points.push({ ...point, time: Math.round(point.time + offsetMs) });
    }
    return { points: points.reverse() };
  }

  traffic(): Traffic[] {
    const byApplication = new Map<string, Traffic>();
    for (const { changes } of this.#samples.slice(-TRAFFIC_SECONDS)) {
      for (const [key, counts] of changes) {
        const [application, deployment] = key.split('/');
        if (!application || deployment) continue;
        const { requests = 0, errors = 0, clientErrors = 0 } = byApplication.get(application) ?? {};
        byApplication.set(application, {
          application,
          requests: requests + (counts[AT.requests] as number),
          errors: errors + (counts[AT.errors] as number),
          clientErrors: clientErrors + (counts[AT.clientErrors] as number),
        });
      }
    }
    return [...byApplication.values()];
  }
}

function pointOf(newestFirst: readonly Sample[], key: string): ActivityPoint {
  const weighted = emptyCounts();
  let seconds = 0;
  let weights = 0;
  for (const [age, sample] of newestFirst.entries()) {
    const weight = WEIGHTS[age] as number;
    weights += weight;
    seconds += weight * sample.seconds;
    sample.changes.get(key)?.forEach((value, at) => {
      (weighted[at] as number) += weight * value;
    });
  }
  const newest = newestFirst[0] as Sample;
  const total = (at: number): number => weighted[at] as number;
  const p50Ms = latencyQuantileMs(weighted, 0.5);
  const p99Ms = latencyQuantileMs(weighted, 0.99);
  return {
    time: newest.time,
    requestsPerSecond: round(total(AT.requests) / seconds),
    errorsPerSecond: round(total(AT.errors) / seconds),
    ...(key.endsWith('/') && { clientErrorsPerSecond: round(total(AT.clientErrors) / seconds) }),
    p50Ms: p50Ms && round(p50Ms),
    p99Ms: p99Ms && round(p99Ms),
    queued: round(total(AT.queued) / weights),
    ongoing: round(total(AT.ongoing) / weights),
    batchSize: total(AT.batches) > 0 ? round(total(AT.batchUnits) / total(AT.batches)) : null,
  };
}

function round(value: number): number {
  return Math.round(value * 1000) / 1000;
}
