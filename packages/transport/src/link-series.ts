import { METRICS } from '@troupe/shared/metrics/catalogue';
import type { Series } from '@troupe/shared/metrics/series';
import type { Transport } from './transport.js';

/** The gauge of a process's links to replicas, a series for each lane. */
export function linkSeries(transport: Transport): Series[] {
  return Object.entries(transport.countLinks()).map(([lane, count]) => ({
    ...METRICS.links,
    labels: { lane },
    values: [count],
  }));
}
