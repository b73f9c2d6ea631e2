import { createRequire } from 'node:module';
import { sep } from 'node:path';
import type { Labels, Series } from '@troupe/shared/metrics/series';

interface Family {
  name: string;
  help: string;
  type: string;
  values: { value: number; labels: Record<string, string | number>; metricName?: string }[];
}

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
    .flatMap((family) =>
      family.type === 'histogram' ? histograms(family, labels) : samples(family, labels, replica),
    )
    .filter(({ values }) => values.every(Number.isFinite))
    .slice(0, MAX_SERIES);
}

function withLabels(own: Record<string, string | number>, added: Labels): Labels {
  const entries = Object.entries(own).map(([name, value]) => [name, String(value)]);
  return { ...Object.fromEntries(entries), ...added };
}

function samples({ name, help, type, values }: Family, labels: Labels, replica: string): Series[] {
  return values.map(({ value, labels: own, metricName = name }) => {
    const sums = type === 'counter' || (type === 'summary' && metricName !== name);
    return {
      name: metricName,
      help,
      type: sums ? 'counter' : 'gauge',
      labels: withLabels(own, sums ? labels : { ...labels, replica }),
      values: [value],
    };
  });
}

/** prom-client lists each histogram as its cumulative buckets, then its sum, then its count. */
function histograms({ name, help, values: listed }: Family, labels: Labels): Series[] {
  const series: Series[] = [];
  let buckets: Family['values'] = [];
  for (const sample of listed) {
    if (sample.metricName === `${name}_bucket`) buckets.push(sample);
    if (sample.metricName !== `${name}_sum`) continue;
    const counts = buckets.map(({ value }, at) => value - (buckets[at - 1]?.value ?? 0));
    series.push({
      name,
      help,
      type: 'histogram',
      labels: withLabels(sample.labels, labels),
      bounds: buckets.slice(0, -1).map((bucket) => Number(bucket.labels.le)),
      values: [...counts, sample.value],
    });
    buckets = [];
  }
  return series;
}
