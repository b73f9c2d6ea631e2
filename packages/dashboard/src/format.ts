import type { DeploymentStatus } from '@troupe/protocol/control/status';

const COMPACT = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const SMALL = new Intl.NumberFormat('en', { maximumFractionDigits: 2 });
const NOTHING = '–';

export function formatNumber(value: number | null | undefined): string {
  if (value === null || value === undefined) return NOTHING;
  return (value < 1 ? SMALL : COMPACT).format(value);
}

/** Never rounds something down to nothing. */
export function formatShare(part: number, whole: number): string {
  if (whole === 0) return NOTHING;
  const percent = (100 * part) / whole;
  return percent > 0 && percent < 0.01 ? '<0.01%' : `${formatNumber(percent)}%`;
}

export function formatDuration(ms: number | null | undefined): string {
  if (ms === null || ms === undefined) return NOTHING;
  return ms < 1000 ? `${formatNumber(ms)} ms` : `${formatNumber(ms / 1000)} s`;
}

export function formatClock(time: number): string {
  return new Date(time).toTimeString().slice(0, 8);
}

/** The time of day for today, and the date for anything older. */
export function formatMoment(time: number): string {
  const date = new Date(time);
  if (date.toDateString() === new Date().toDateString()) return formatClock(time);
  return date.toLocaleDateString('en', { month: 'short', day: 'numeric' });
}

export function plural(count: number, one: string, many = `${one}s`): string {
  return `${count.toLocaleString('en')} ${count === 1 ? one : many}`;
}

export function formatReadiness({ replicas, targetReplicas }: DeploymentStatus): string {
  return `${replicas.filter(({ state }) => state === 'RUNNING').length}/${targetReplicas}`;
}
