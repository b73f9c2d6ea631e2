import { GRPC_CLIENT_ERRORS } from '@troupe/shared/metrics/catalogue';
import { toFamily } from '@troupe/shared/metrics/family';
import type { Series } from '@troupe/shared/metrics/series';
import { AggregatorRegistry } from 'prom-client';
import type { AdminResponse } from '../admin/admin-request.js';
import { widenBuckets } from './widen-buckets.js';

/** The answer to a scrape. prom-client gathers the series into metrics, and writes them out. */
export async function renderMetrics(series: readonly Series[]): Promise<AdminResponse> {
  // Two applications may give one name to different things, and a scrape must still parse.
  const firstTypes = new Map(series.toReversed().map(({ name, type }) => [name, type]));
  const families = series
    .filter(({ name, type }) => firstTypes.get(name) === type && name !== GRPC_CLIENT_ERRORS.name)
    .map((one) => ({ ...toFamily(widenBuckets(one)), aggregator: 'sum' }));
  const registry = AggregatorRegistry.aggregate([families]);
  const body = Buffer.from(await registry.metrics());
  return { status: 200, contentType: registry.contentType, body };
}
