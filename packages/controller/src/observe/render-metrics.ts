import type { Series } from '@troupe/shared/metrics/series';
import { type Metric, Registry } from 'prom-client';
import type { AdminResponse } from '../admin/admin-request.js';
import { groupBy } from '../decide/world.js';

interface Sample {
  metricName?: string;
  labels: Record<string, string | number>;
  value: number;
}

function samplesOf({ name, labels, values, bounds }: Series): Sample[] {
  if (!bounds) return [{ labels, value: values[0] as number }];
  let count = 0;
  const buckets = [...bounds, '+Inf'].map((le, at) => {
    count += values[at] as number;
    return { metricName: `${name}_bucket`, labels: { ...labels, le }, value: count };
  });
  const sum = { metricName: `${name}_sum`, labels, value: values.at(-1) as number };
  return [...buckets, sum, { metricName: `${name}_count`, labels, value: count }];
}

/** The series are summed already, so prom-client is given them whole, and only writes them out. */
export async function renderMetrics(series: readonly Series[]): Promise<AdminResponse> {
  const registry = new Registry();
  for (const [name, family] of groupBy(series, (one) => one.name)) {
    const { help, type } = family[0] as Series;
    // Two applications may give one name to different things, and a scrape must still parse.
    const values = family.filter((one) => one.type === type).flatMap(samplesOf);
    registry.registerMetric({
      name,
      get: async () => ({ name, help, type, values }),
    } as unknown as Metric);
  }
  const body = Buffer.from(await registry.metrics());
  return { status: 200, contentType: registry.contentType, body };
}
