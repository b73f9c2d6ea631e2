import type { Activity } from '@troupe/protocol/control/status';
import type { VNode } from 'preact';
import { get } from '../data/admin-api.js';
import { usePoll } from '../data/use-poll.js';
import { formatDuration, formatNumber } from '../format.js';
import { Chart } from './chart.js';
import type { ChartSpec, Line } from './plot-options.js';

const RATE: Line = { label: 'per second', field: 'requestsPerSecond', color: 'accent' };
const QUANTILES: Line[] = [
  { label: 'p50', field: 'p50Ms', color: 'accent' },
  { label: 'p99', field: 'p99Ms', color: 'second' },
];

const CLIENT_CHARTS: ChartSpec[] = [
  { title: 'Requests', lines: [RATE], format: formatNumber },
  {
    title: 'Duration',
    lines: QUANTILES,
    format: formatDuration,
    empty: 'No request has finished in the last five minutes.',
  },
  {
    title: 'Errors',
    lines: [
      { label: '5xx/s', field: 'errorsPerSecond', color: 'bad' },
      { label: '4xx/s', field: 'clientErrorsPerSecond', color: 'muted' },
    ],
    format: formatNumber,
  },
];

const DEPLOYMENT_CHARTS: ChartSpec[] = [
  { title: 'Calls', lines: [RATE], format: formatNumber },
  {
    title: 'Latency',
    lines: QUANTILES,
    format: formatDuration,
    empty: 'No call has finished in the last five minutes.',
  },
  {
    title: 'Calls that threw',
    lines: [{ label: 'per second', field: 'errorsPerSecond', color: 'second' }],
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

/** Without a deployment, what the application's clients see. */
export function ActivityCharts(of: { application: string; deployment?: string }): VNode {
  const { value } = usePoll(JSON.stringify(of), () => get<Activity>('activity', of));
  return (
    <>
      {(of.deployment ? DEPLOYMENT_CHARTS : CLIENT_CHARTS).map((spec) => (
        <Chart key={spec.title} spec={spec} points={value?.points} />
      ))}
    </>
  );
}
