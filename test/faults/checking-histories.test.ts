import assert from 'node:assert/strict';
import { audit } from './ledger/audit.js';
import { findUnexplained, type Operation } from './ledger/linearizability.js';
import type { Entry } from './ledger/traffic.js';
import { DEADLINE_MS } from './ledger/workload.js';

/** Ids are single letters. Without `saw`, the call's outcome is unknown. */
const append = (start: number, end: number, appends?: string, saw?: string): Operation => ({
  start,
  end,
  appends,
  saw: saw === undefined ? undefined : [...saw],
});
const read = (start: number, end: number, saw: string) => append(start, end, undefined, saw);

describe('the linearizability checker', () => {
  const legal: Record<string, Operation[]> = {
    'calls in sequence': [append(0, 1, 'a', 'a'), read(2, 3, 'a'), append(4, 5, 'b', 'ab')],
    'overlapping calls, in either order': [append(0, 5, 'a', 'ba'), append(1, 6, 'b', 'b')],
    'a read from before an open append': [append(0, 9, 'a', 'a'), read(1, 2, ''), read(3, 4, 'a')],
    'an unknown outcome that never took effect': [append(0, 1, 'a'), append(2, 3, 'b', 'b')],
    'an unknown outcome that took effect late': [
      append(0, 1, 'a'),
      read(2, 3, ''),
      read(4, 5, 'a'),
    ],
    'a full journal': [...'abcd'].map((id, at) =>
      append(at, at + 0.5, id, 'abcd'.slice(0, at + 1).slice(-3)),
    ),
  };
  for (const [name, history] of Object.entries(legal)) {
    it(`accepts ${name}`, () => assert.equal(findUnexplained(history, 3), undefined));
  }

  const illegal: Record<string, Operation[]> = {
    'a stale read': [append(0, 1, 'a', 'a'), read(2, 3, '')],
    'a lost update': [append(0, 5, 'a', 'a'), append(1, 6, 'b', 'b')],
    'an append that ran twice': [append(0, 1, 'a', 'a'), read(2, 3, 'aa')],
    'a change that nobody made': [read(0, 1, 'a')],
    'a read from the future': [append(2, 3, 'a'), read(0, 1, 'a')],
    'an order against real time': [append(2, 3, 'b', 'b'), append(0, 1, 'a', 'ba')],
    'a change that is seen and then not': [append(0, 9, 'a'), read(1, 2, 'a'), read(3, 4, '')],
    'a stale owner that commits': [append(0, 1, 'a'), append(2, 3, 'b', 'b'), read(4, 5, 'a')],
  };
  for (const [name, history] of Object.entries(illegal)) {
    it(`rejects ${name}`, () => assert.equal(findUnexplained(history, 3), history.at(-1)));
  }
});

describe('the audit of a ledger', () => {
  const ran = { stage: 'Front', id: 'r', pid: 1 };
  const good: Entry = {
    order: {
      kind: 'unary',
      id: 'r',
      ms: 0,
      chunks: 2,
      key: 'ada',
      keep: 1,
      deadlineMs: DEADLINE_MS,
    },
    episode: { name: 'deploy', mayFail: 'nothing' },
    proxy: 'proxy',
    start: 0,
    end: 1,
    result: 'ok',
    value: 'r',
    error: '',
    answeredAs: 'r',
    longestWaitMs: 1,
  };
  const episode = { name: 'crash', mayFail: 'anything' } as const;
  const found = (change: Partial<Entry>, runs = [ran]) =>
    audit([{ ...good, ...change }], runs).violations.join();

  it('passes a right answer, an error in a crash, and an idempotent rerun', () => {
    assert.equal(found({}), '');
    assert.equal(found({ episode, result: 502 }), '');
    assert.equal(found({ order: { ...good.order, kind: 'idempotent' } }, [ran, ran]), '');
  });

  it('finds each kind of violation', () => {
    assert.match(found({ result: 502 }), /should not have failed/);
    assert.match(found({ episode, result: 500 }), /no proper error/);
    assert.match(found({ episode, result: 503 }), /ran, though refused/);
    assert.match(found({ value: 'other' }), /got "other"/);
    assert.match(found({ longestWaitMs: 2 * DEADLINE_MS }), /waited/);
    assert.match(found({}, [ran, ran]), /ran twice/);
    assert.match(found({ order: { ...good.order, kind: 'streamed' }, value: ['r#0'] }), /got/);
    assert.match(found({ order: { ...good.order, kind: 'read' }, value: ['x'] }), /linearizable/);
  });
});
