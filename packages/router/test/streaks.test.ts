import assert from 'node:assert/strict';
import { nextStreakLength } from '../src/balance/streak.js';
import { ReplicaPool } from '../src/replica-pool.js';

describe('the length of a streak', () => {
  const cases: [string, number, number, number, number][] = [
    ['is the most for a flood of quick calls', 1, 1000, 0.02, 32],
    ['holds what arrives in 5 ms', 1, 40, 0.02, 4],
    ['is 1 for a trickle, however quick', 32, 10, 0.02, 1],
    ['holds a millisecond of work', 1, 1000, 0.25, 4],
    ['shrinks when its calls take longer', 32, 1000, 4, 8],
    ['is 1 for a model', 32, 1000, 50, 1],
    ['is 1 while no call has come back', 32, 0, 0, 1],
  ];
  for (const [name, before, results, eachMs, after] of cases) {
    it(name, () => {
      const period = { lastedMs: 50, results, tookMs: results * eachMs };
      assert.equal(nextStreakLength(before, period), after);
    });
  }
});

describe('a pool that has seen a flood of quick calls', () => {
  let pool: ReplicaPool;
  let now: number;

  beforeEach(() => {
    const transport: any = { connect: () => ({ silentMs: 0 }) };
    pool = new ReplicaPool(transport, { changed: (one) => pool.refresh(one) } as any);
    const replicas = Array.from({ length: 40 }, (_, index) => `r${index}`);
    pool.update({ replicas, unrouted: [], maxOngoingRequests: 20 } as any);
    for (const connection of pool.connections) connection.opened();
    for (let call = 0; call < 100_000; call++) pool.timed('quick', 0.01);
    now = performance.now() + 50;
  });

  /** The loads of the replicas that a burst of calls lands on, highest first. */
  function burst(method: string, count: number): number[] {
    for (let id = 0; id < count; id++) {
      const connection = pool.pick(method, now)!;
      connection.calls.set(id, {} as any);
      pool.refresh(connection);
    }
    return pool.connections.map(({ load }) => load).sort((a, b) => b - a);
  }

  it('sends the next ones to few replicas, and none past its cap', () => {
    assert.deepEqual(burst('quick', 30).slice(0, 3), [20, 10, 0]);
  });

  it('still spreads the calls of another method', () => {
    assert.ok(burst('slow', 30)[0] <= 5);
  });

  it('spreads them again after a pause', () => {
    pool.pick('quick', now);
    now += 50;
    assert.ok(burst('quick', 30)[0] <= 5);
  });
});
