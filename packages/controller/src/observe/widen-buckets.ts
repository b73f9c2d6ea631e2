import { METRICS } from '@troupe/shared/metrics/catalogue';
import type { Series } from '@troupe/shared/metrics/series';

const BOUNDS = new Map(Object.values(METRICS).map(({ name, bounds }) => [name, bounds]));

/**
 * Gives an earlier release's histogram the buckets that have been added at its end. Without them,
 * a sum over both releases would count fewer calls under 120 s than under 60 s. What it counted
 * past its last bound may have taken any time, and so stays past every bound.
 */
export function widenBuckets(series: Series): Series {
  const { name, bounds: own, values } = series;
  const bounds = BOUNDS.get(name);
  if (!own || !bounds || own.length >= bounds.length) return series;
  const added = new Array<number>(bounds.length - own.length).fill(0);
  return { ...series, bounds, values: values.toSpliced(own.length, 0, ...added) };
}
