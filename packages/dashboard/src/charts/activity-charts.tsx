import type { Activity } from '@troupe/protocol/control/status';
import type { VNode } from 'preact';
import { get } from '../data/admin-api.js';
import { usePoll } from '../data/use-poll.js';
import { formatDuration, formatNumber } from '../format.js';
import { Chart } from './chart.js';
import type { ChartSpec } from './plot-options.js';

const CHARTS: ChartSpec[] = [
  {
    title: 'Requests',
    lines: [{ label: 'per second', field: 'requestsPerSecond', color: 'accent' }],
    format: formatNumber,
  },
  {
    title: 'Latency',
    lines: [
      { label: 'p50', field: 'p50Ms', color: 'accent' },
      { label: 'p99', field: 'p99Ms', color: 'second' },
    ],
    format: formatDuration,
    empty: 'No call has finished in the last five minutes.',
  },
  {
    title: 'Errors',
    lines: [{ label: 'per second', field: 'errorsPerSecond', color: 'bad' }],
    format: formatNumber,
  },
  {
    title: 'Queue',
    lines: [
      { label: 'running', field: 'ongoing', color: 'accent' },
      { label: 'waiting', field: 'queued', color: 'second' },
    ],
    format: formatNumber,
  },
  {
    title: 'Batch size',
    lines: [{ label: 'mean', field: 'batchSize', color: 'accent' }],
    format: formatNumber,
    empty: 'No batch has run in the last five minutes.',
  },
];

export function ActivityCharts(of: { application: string; deployment: string }): VNode {
  const { value } = usePoll(JSON.stringify(of), () => get<Activity>('activity', of));
  return (
    <>
      {CHARTS.map((spec) => (
        <Chart key={spec.title} spec={spec} points={value?.points} />
      ))}
    </>
  );
}
