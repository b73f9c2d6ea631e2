import { GRPC_CLIENT_ERRORS, METRICS } from '@troupe/shared/metrics/catalogue';
import type { Series } from '@troupe/shared/metrics/series';
import { widenBuckets } from './widen-buckets.js';

const LATENCY_BOUNDS = METRICS.latency.bounds ?? [];

/** Where each number stands in a deployment's counts. The latency buckets take up the rest. */
export const AT = {
  queued: 0,
  ongoing: 1,
  requests: 2,
  errors: 3,
  batches: 4,
  batchUnits: 5,
  clientErrors: 6,
  latency: 7,
} as const;

/** The numbers of one deployment that its charts are made from, summed over its methods. */
export type ActivityCounts = Float64Array;

export function emptyCounts(): ActivityCounts {
  return new Float64Array(AT.latency + LATENCY_BOUNDS.length + 1);
}

type Reader = (values: readonly number[]) => readonly number[];
const asGiven: Reader = (values) => values;
const bucketsOf: Reader = (values) => values.slice(0, -1);
const countAndSum: Reader = (values) => [sum(bucketsOf(values)), values.at(-1) ?? 0];

const SOURCES = new Map<string, [at: number, read: Reader]>([
  [METRICS.queued.name, [AT.queued, asGiven]],
  [METRICS.ongoing.name, [AT.ongoing, asGiven]],
  [METRICS.requests.name, [AT.requests, asGiven]],
  [METRICS.errors.name, [AT.errors, asGiven]],
  [METRICS.batchSize.name, [AT.batches, countAndSum]],
  [METRICS.latency.name, [AT.latency, bucketsOf]],
  [METRICS.httpRequests.name, [AT.requests, asGiven]],
  [METRICS.grpcRequests.name, [AT.requests, asGiven]],
  [GRPC_CLIENT_ERRORS.name, [AT.clientErrors, () => []]],
  [METRICS.httpDuration.name, [AT.latency, bucketsOf]],
  [METRICS.grpcDuration.name, [AT.latency, bucketsOf]],
]);

const SERVER_FAULT = /^(5\d\d|INTERNAL|UNKNOWN|UNAVAILABLE|DEADLINE_EXCEEDED)$/;
const SUCCESS = /^([123]\d\d|OK)$/;

/** Keyed by `application/deployment`. What the proxies counted is under `application/`. */
export function countsByDeployment(series: readonly Series[]): Map<string, ActivityCounts> {
  const byDeployment = new Map<string, ActivityCounts>();
  for (const { name, labels, values } of series.map(widenBuckets)) {
    const source = SOURCES.get(name);
    if (!source) continue;
    const key = `${labels.application}/${labels.deployment ?? ''}`;
    const counts = byDeployment.get(key) ?? emptyCounts();
    byDeployment.set(key, counts);
    const [start, read] = source;
    for (const [at, value] of read(values).entries()) (counts[start + at] as number) += value;
    if (labels.status === undefined || SUCCESS.test(labels.status)) continue;
    const isFault = SERVER_FAULT.test(labels.status);
    if (name !== GRPC_CLIENT_ERRORS.name) {
      (counts[isFault ? AT.errors : AT.clientErrors] as number) += sum(values);
    } else if (isFault) {
      // These calls are among the requests too, where their status makes them look like a 5xx.
      (counts[AT.errors] as number) -= sum(values);
      (counts[AT.clientErrors] as number) += sum(values);
    }
  }
  return byDeployment;
}

/** Interpolates within a bucket, as Prometheus's `histogram_quantile` does. */
export function latencyQuantileMs(counts: ActivityCounts, quantile: number): number | null {
  const buckets = [...counts.subarray(AT.latency)];
  let rank = sum(buckets) * quantile;
  if (rank === 0) return null;
  for (const [at, upper] of LATENCY_BOUNDS.entries()) {
    const count = buckets[at] ?? 0;
    const lower = LATENCY_BOUNDS[at - 1] ?? 0;
    if (rank <= count) return (lower + ((upper - lower) * rank) / count) * 1000;
    rank -= count;
  }
  return (LATENCY_BOUNDS.at(-1) ?? 0) * 1000;
}

function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}
