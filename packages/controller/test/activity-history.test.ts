import assert from 'node:assert/strict';
import { METRICS } from '@troupe/shared/metrics/catalogue';
import { Recorder } from '@troupe/shared/metrics/recorder';
import { ActivityHistory } from '../src/observe/activity-history.js';

function cluster() {
  const [history, recorder, bound] = [new ActivityHistory(), new Recorder(), new Map()];
  let now = 1_000_000;
  const metric = (name: keyof typeof METRICS, more = {}) => {
    const labels = { application: 'shop', deployment: 'Model', method: '', ...more };
    const key = name + JSON.stringify(labels);
    if (!bound.has(key)) bound.set(key, recorder[METRICS[name].type](METRICS[name], labels));
    return bound.get(key);
  };
  async function pass(seconds: number, each = (_second: number) => {}) {
    for (let second = 0; second < seconds; second++) {
      each(second);
      now += 1000;
      history.sample(await recorder.read(), now);
    }
  }
  const points = (query = '') =>
    history.read(new URLSearchParams(`application=shop&deployment=Model&${query}`)).points;
  return { history, metric, pass, points };
}

describe('the activity history', () => {
  it('turns one deployment’s totals into rates, quantiles and a mean batch size', async () => {
    const { metric, pass, points } = cluster();
    metric('queued').set(7);
    metric('ongoing').set(3);
    await pass(20, () => {
      for (const method of ['a', 'b']) metric('requests', { method }).inc(50);
      metric('requests', { deployment: 'Other' }).inc(999);
      metric('errors').inc(2);
      for (let n = 0; n < 100; n++) metric('latency').observe(n < 98 ? 0.004 : 0.7);
      for (const size of [4, 8]) metric('batchSize').observe(size);
    });
    const { time, p50Ms, ...rest } = points().at(-1)!;
    assert.ok(p50Ms! > 2.5 && p50Ms! < 5);
    const rates = { requestsPerSecond: 100, errorsPerSecond: 2 };
    assert.deepEqual(rest, { ...rates, p99Ms: 750, queued: 7, ongoing: 3, batchSize: 6 });
  });

  it('tells what clients saw over both protocols, with 4xx apart, for a minute', async () => {
    const { history, metric, pass, points } = cluster();
    const answered = (name: 'httpRequests' | 'grpcRequests', status: string) =>
      metric(name, { deployment: '', status }).inc();
    await pass(5);
    await pass(10, () => {
      for (const status of ['101', '200', '304', '400', '499', '500', '502', '503', '504'])
        answered('httpRequests', status);
      for (const status of ['OK', 'INVALID_ARGUMENT', 'UNAVAILABLE', 'DEADLINE_EXCEEDED'])
        answered('grpcRequests', status);
      metric('httpRequests', { application: '', deployment: '', status: '404' }).inc();
      metric('httpDuration', { deployment: '' }).observe(0.7);
      metric('errors').inc(99);
    });
    const point = history.read(new URLSearchParams('application=shop')).points.at(-1)!;
    assert.deepEqual(
      [point.requestsPerSecond, point.errorsPerSecond, point.clientErrorsPerSecond, point.p50Ms],
      [13, 6, 3, 750],
    );
    assert.equal(points().at(-1)!.errorsPerSecond, 99);
    assert.deepEqual(history.traffic(), [
      { application: 'shop', requests: 130, errors: 60, clientErrors: 30 },
    ]);
    await pass(60);
    assert.deepEqual(history.traffic(), []);
  });

  it('shows little of a report that comes a sample late', async () => {
    const { metric, pass, points } = cluster();
    await pass(40, (second) => metric('requests').inc({ 20: 0, 21: 200 }[second] ?? 100));
    for (const point of points('seconds=25'))
      assert.ok(Math.abs(point.requestsPerSecond - 100) < 9);
  });

  it('does not take what was counted before this controller for traffic', async () => {
    const { metric, pass, points } = cluster();
    await pass(10, (second) => metric('requests').inc(second < 2 ? 1_000_000 : 0));
    assert.deepEqual(new Set(points().map((point) => point.requestsPerSecond)), new Set([0]));
  });

  it('counts a first request, falls back to nothing, and keeps five minutes', async () => {
    const { metric, pass, points } = cluster();
    await pass(400);
    metric('requests').inc();
    metric('latency').observe(0.01);
    await pass(10);
    assert.equal(points().length, 300);
    assert.equal(Math.round(points().reduce((sum, point) => sum + point.requestsPerSecond, 0)), 1);
    assert.equal(points().at(-1)!.p99Ms, null);
  });
});
