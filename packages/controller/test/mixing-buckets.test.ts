import assert from 'node:assert/strict';
import { METRICS } from '@troupe/shared/metrics/catalogue';
import { Recorder } from '@troupe/shared/metrics/recorder';
import { Totals } from '@troupe/shared/metrics/totals';
import { countsByDeployment, latencyQuantileMs } from '../src/observe/activity-counts.js';
import { renderMetrics } from '../src/observe/render-metrics.js';

const RELEASED_BOUNDS = [
  0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10,
  30, 60,
];

function measured(seconds: number[], bounds = METRICS.latency.bounds ?? []) {
  const recorder = new Recorder();
  const labels = { application: 'app', deployment: 'Model' };
  const histogram = recorder.histogram({ ...METRICS.latency, bounds }, labels);
  for (const one of seconds) histogram.observe(one);
  return recorder.read();
}

describe('latency buckets', () => {
  it('keep the released bounds, and tell calls of several minutes apart', async () => {
    assert.deepEqual(METRICS.latency.bounds?.slice(0, RELEASED_BOUNDS.length), RELEASED_BOUNDS);
    const counts = countsByDeployment(await measured([400])).get('app/Model')!;
    assert.equal(latencyQuantileMs(counts, 0.5), 450_000);
  });

  it('sum rightly over members of this release and the last', async () => {
    const totals = new Totals();
    totals.update('old', await measured([1, 1, 90], RELEASED_BOUNDS));
    totals.update('new', await measured([1, 90, 200]));
    const text = Buffer.from((await renderMetrics(totals.all())).body).toString();
    const buckets = [...text.matchAll(/_bucket\{.*le="([^"]+)".*\} (\d+)/g)];
    assert.deepEqual(
      buckets.slice(-7).map(([, bound, count]) => `${bound}: ${count}`),
      ['60: 3', '120: 4', '300: 5', '600: 5', '1800: 5', '3600: 5', '+Inf: 6'],
    );
    assert.match(text, /_sum\{.*\} 383\n/);
    assert.equal(latencyQuantileMs(countsByDeployment(totals.all()).get('app/Model')!, 1), 3.6e6);
  });
});
