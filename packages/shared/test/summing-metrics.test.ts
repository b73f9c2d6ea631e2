import assert from 'node:assert/strict';
import { Recorder } from '../src/metrics/recorder.js';
import { Totals } from '../src/metrics/totals.js';

const one = (type: 'counter' | 'gauge', value: number) => [
  { name: type, help: '', type, labels: {}, values: [value] },
];
const values = (totals: Totals) => totals.all().map(({ values }) => values[0]);

describe('summing metrics over processes', () => {
  it('keeps what a dead process counted, and drops its gauges', () => {
    const totals = new Totals();
    totals.update('a', [...one('counter', 5), ...one('gauge', 2)]);
    totals.update('b', [...one('counter', 1), ...one('gauge', 3)]);
    totals.forget('a');
    assert.deepEqual(values(totals), [6, 3]);
  });

  it('counts nothing twice for a process that repeats itself or returns', () => {
    const totals = new Totals();
    totals.update('a', one('counter', 5));
    totals.update('a', one('counter', 5));
    totals.dropGauges('a');
    totals.update('a', one('counter', 7));
    assert.deepEqual(values(totals), [7]);
  });

  it('does not fall when a counter is reset', () => {
    const totals = new Totals();
    totals.update('a', one('counter', 5));
    totals.update('a', one('counter', 2));
    assert.deepEqual(values(totals), [7]);
  });

  it("puts a value that equals a bound in that bound's bucket", async () => {
    const recorder = new Recorder();
    const definition = { name: 'h', help: 'h', type: 'histogram', bounds: [1, 2] } as const;
    const histogram = recorder.histogram(definition, { method: 'm' });
    for (const value of [1, 1.5, 9]) histogram.observe(value);
    assert.deepEqual((await recorder.read())[0].values, [1, 1, 1, 11.5]);
  });

  it("records with prom-client's own classes, outside the application's registry", async () => {
    const { register } = await import('prom-client');
    const recorder = new Recorder();
    const labels = { method: 'm' };
    recorder.counter({ name: 'c', help: 'c', type: 'counter' }, labels).inc();
    recorder.gauge({ name: 'g', help: 'g', type: 'gauge' }, labels);
    assert.deepEqual(await recorder.read(), [
      { name: 'c', help: 'c', type: 'counter', labels, values: [1] },
      { name: 'g', help: 'g', type: 'gauge', labels, values: [0] },
    ]);
    assert.deepEqual(await register.getMetricsAsJSON(), []);
  });

  it('reports only the series that changed, unless it is asked for everything', () => {
    const totals = new Totals();
    totals.update('a', [...one('counter', 5), ...one('gauge', 2)]);
    totals.collect();
    totals.update('a', [...one('counter', 6), ...one('gauge', 2)]);
    assert.deepEqual(totals.collect(), one('counter', 6));
    assert.deepEqual(totals.collect(), []);
    assert.equal(totals.collect(true).length, 2);
  });
});
