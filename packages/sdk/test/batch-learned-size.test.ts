import assert from 'node:assert/strict';
import { LearnedSize } from '../src/batch/learned-size.js';

const TARGET_MS = 100;

/** The durations of 300 batches under full load, for a model whose cost is `costMs(size, nth)`. */
function simulate(costMs, { unitsPerInput = 1 } = {}) {
  const learned = new LearnedSize(TARGET_MS, 10_000);
  return Array.from({ length: 300 }, (_, nth) => {
    const inputCount = Math.max(1, Math.floor(learned.limit / unitsPerInput));
    const size = inputCount * unitsPerInput;
    const durationMs = costMs(size, nth);
    learned.record({ size, inputCount, durationMs });
    return durationMs;
  });
}

function assertSettled(durations: number[], leastMs: number) {
  const overruns = durations.filter((ms) => ms > TARGET_MS).length;
  const mean = durations.reduce((sum, ms) => sum + ms) / durations.length;
  assert.ok(overruns <= durations.length / 50, `${overruns} batches overran`);
  assert.ok(mean >= leastMs, `batches took only ${mean} ms`);
}

describe('the learned batch size', () => {
  for (const [model, costMs, leastMs] of [
    ['linear', (size) => size * 2, 80],
    ['cheap', (size) => 1 + size / 50, 80],
    ['mostly fixed', (size) => 70 + size, 84],
    ['quadratic', (size) => size ** 2 / 10, 75],
    ['coarse', (size) => size * 40, 75],
    ['stepped', (size) => (size <= 16 ? 50 + size : 400), 60],
    ['noisy', (size, nth) => size * 2 * (1 + 0.06 * Math.sin(nth * 7)), 75],
    ['cold at first', (size, nth) => (nth === 0 ? 2000 : size * 2), 80],
  ] as const) {
    it(`stays under the target, and near it, when cost is ${model}`, () => {
      assertSettled(simulate(costMs).slice(40), leastMs);
    });
  }

  it('grows by whole inputs when size is in rows', () => {
    assertSettled(simulate((rows) => rows * 3, { unitsPerInput: 10 }).slice(10), 85);
  });

  it('follows a model that slows down, and then recovers', () => {
    const durations = simulate((size, nth) => size * (nth >= 100 && nth < 200 ? 8 : 2));
    assertSettled(durations.slice(101, 200), 75);
    assertSettled(durations.slice(215), 75);
  });

  it('runs inputs alone when even one is over the target', () => {
    assert.deepEqual(new Set(simulate((size) => size * 150)), new Set([150]));
  });
});
