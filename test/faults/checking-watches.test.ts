import assert from 'node:assert/strict';
import { auditWatches } from './ledger/watch-audit.js';
import { JOURNAL_LENGTH, KEYS, type Order } from './ledger/workload.js';

describe("the audit of a ledger's watches", () => {
  const key = KEYS[0]!;
  const after = (appends: number) =>
    Array.from({ length: appends }, (_, at) => `r${at}`).slice(-JOURNAL_LENGTH);
  const entries = [10, 20, 30].map((appends) => ({
    order: { kind: 'read', key } as Order,
    result: 'ok' as const,
    value: after(appends),
  }));
  const found = (...states: string[][]) =>
    auditWatches(
      entries,
      states.map((ids) => ({ pid: 1, key, ids })),
    ).join();

  it('passes a watch that skips states', () => {
    assert.equal(found([], after(1), after(17), after(30)), '');
  });

  it('finds each kind of violation', () => {
    assert.match(found([...after(3), 'fenced']), /never committed/);
    assert.match(found(['r0', 'r2']), /never committed/);
    assert.match(found(after(5), after(4)), /no newer/);
    assert.match(found(after(5), []), /no newer/);
    assert.match(found(after(5), after(5)), /no newer/);
  });
});
