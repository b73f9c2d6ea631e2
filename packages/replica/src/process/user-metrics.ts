import { createRequire } from 'node:module';
import { sep } from 'node:path';
import { type Family, toSeries } from '@troupe/shared/metrics/family';
import type { Labels, Series } from '@troupe/shared/metrics/series';

interface PromClient {
  register?: { getMetricsAsJSON(): Promise<Family[]> };
}

const MAX_SERIES = 2000;
const ENTRY_SUFFIX = `${sep}prom-client${sep}index.js`;
const { cache } = createRequire(import.meta.url);

/**
 * Reads the default registry of whichever prom-client the application has loaded. Counters and
 * histograms are summed over replicas. Gauges and quantiles cannot be, so they name their replica.
 */
export async function collectUserMetrics(labels: Labels, replica: string): Promise<Series[]> {
  const clients = Object.keys(cache)
    .filter((file) => file.endsWith(ENTRY_SUFFIX))
    .map((file) => cache[file]?.exports as PromClient);
  const families = await Promise.all(clients.map((client) => client.register?.getMetricsAsJSON()));
  return families
    .flatMap((registered) => registered ?? [])
    .filter(({ name }) => !name.startsWith('troupe_'))
    .flatMap(toSeries)
    .filter(({ values }) => values.every(Number.isFinite))
    .slice(0, MAX_SERIES)
    .map((series) => ({
      ...series,
      labels: { ...series.labels, ...labels, ...(series.type === 'gauge' && { replica }) },
    }));
}
