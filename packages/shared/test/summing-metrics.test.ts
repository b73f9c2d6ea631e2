import assert from 'node:assert/strict';
import { Tally } from '../src/metrics/series.js';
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

  it("puts a value that equals a bound in that bound's bucket", () => {
    const tally = new Tally({ name: 'h', help: '', type: 'histogram', bounds: [1, 2] }, {});
    for (const value of [1, 1.5, 9]) tally.observe(value);
    assert.deepEqual(tally.series.values, [1, 1, 1, 11.5]);
  });
});
