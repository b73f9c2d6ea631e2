// Between prom-client's form of a metric and the series that reports carry. A report has one
// array for a histogram, where prom-client has an object for each bucket.
import type { Labels, Series } from './series.js';

export interface Sample {
  metricName?: string;
  labels: Record<string, string | number>;
  value: number;
}

/** A metric as prom-client's `getMetricsAsJSON` gives it, and as its `aggregate` takes it. */
export interface Family {
  name: string;
  help: string;
  type: string;
  values: Sample[];
}

/** A summary becomes two counters, its sum and its count, and a gauge of its quantiles. */
export function toSeries(family: Family): Series[] {
  if (family.type === 'histogram') return toHistograms(family);
  const { name, help, type, values } = family;
  return values.map(({ value, labels, metricName = name }) => ({
    name: metricName,
    help,
    type: type === 'counter' || (type === 'summary' && metricName !== name) ? 'counter' : 'gauge',
    labels: asText(labels),
    values: [value],
  }));
}

/** prom-client lists each histogram as its cumulative buckets, then its sum, then its count. */
function toHistograms({ name, help, values: samples }: Family): Series[] {
  const series: Series[] = [];
  let buckets: Sample[] = [];
  for (const sample of samples) {
    if (sample.metricName === `${name}_bucket`) buckets.push(sample);
    if (sample.metricName !== `${name}_sum`) continue;
    const counts = buckets.map(({ value }, at) => value - (buckets[at - 1]?.value ?? 0));
    series.push({
      name,
      help,
      type: 'histogram',
      labels: asText(sample.labels),
      bounds: buckets.slice(0, -1).map((bucket) => Number(bucket.labels.le)),
      values: [...counts, sample.value],
    });
    buckets = [];
  }
  return series;
}

function asText(labels: Sample['labels']): Labels {
  return Object.fromEntries(Object.entries(labels).map(([name, value]) => [name, String(value)]));
}

export function toFamily({ name, help, type, labels, values, bounds }: Series): Family {
  if (!bounds) return { name, help, type, values: [{ labels, value: values[0] as number }] };
  let count = 0;
  const buckets = [...bounds, '+Inf'].map((le, at) => {
    count += values[at] as number;
    return { metricName: `${name}_bucket`, labels: { ...labels, le }, value: count };
  });
  const totals = [
    { metricName: `${name}_sum`, labels, value: values.at(-1) as number },
    { metricName: `${name}_count`, labels, value: count },
  ];
  return { name, help, type, values: [...buckets, ...totals] };
}
