import assert from 'node:assert/strict';
import fc from 'fast-check';
import { autoscale, initialScaling } from '../src/decide/autoscale.js';

const STEP_MS = 500;
const BOOT_MS = 2000;
const DEFAULTS = {
  minReplicas: 1,
  maxReplicas: 100,
  targetOngoingRequests: 10,
  windowMs: 30_000,
  downscaleDelayMs: 60_000,
};

/** The target at each second, where a new replica takes two seconds to be ready. */
function simulate(demandAt: (second: number) => number, seconds: number, settings = {}, start = 1) {
  const config = { ...DEFAULTS, ...settings };
  let scaling = initialScaling(start, 0);
  const history = new Array(BOOT_MS / STEP_MS).fill(start);
  const targets: number[] = [];
  const reasons: string[] = [];
  for (let now = 0; now < seconds * 1000; now += STEP_MS) {
    const readyReplicas = Math.min(...history.slice(-BOOT_MS / STEP_MS));
    const demand = demandAt(now / 1000);
    scaling = autoscale(
      config,
      scaling,
      { demand, queued: readyReplicas ? 0 : demand, readyReplicas },
      now,
    );
    history.push(scaling.target);
    if (now % 1000 > 0) continue;
    targets.push(scaling.target);
    reasons.push(scaling.reason);
  }
  const changes = targets.filter((target, at) => at > 0 && target !== targets[at - 1]);
  return { targets, reasons, changes };
}

const isRising = (counts: number[]) => counts.every((count, at) => count >= (counts[at - 1] ?? 0));

describe('the autoscaling policy', () => {
  it('answers a step within two seconds, grows in bounded steps, and never overshoots', () => {
    const { targets, reasons } = simulate((second) => (second < 100 ? 5 : 200), 200);
    assert.ok(targets[101]! > 1);
    assert.match(reasons[101]!, /burst/);
    assert.ok(isRising(targets));
    assert.ok(
      targets.every(
        (target, at) => target <= Math.max(2 * (targets[at - 1] ?? 1), (targets[at - 1] ?? 1) + 4),
      ),
    );
    assert.equal(targets.at(-1), 20);
  });

  it('holds what a burst needed for the delay, and then lets go', () => {
    const { targets, reasons } = simulate(
      (second) => (second >= 100 && second < 106 ? 50 : 0),
      240,
    );
    const peak = Math.max(...targets);
    assert.ok(peak >= 3);
    assert.equal(targets[160], peak);
    assert.match(reasons[160]!, /downscaleDelayMs/);
    assert.equal(targets.at(-1), 1);
  });

  it('follows a ramp upwards only, half a window behind', () => {
    const { targets } = simulate((second) => second, 300);
    assert.ok(isRising(targets));
    assert.equal(targets.at(-1), 29);
  });

  it('hardly moves under noise', () => {
    const noise = fc.sample(fc.noBias(fc.integer({ min: -20, max: 20 })), {
      seed: 3,
      numRuns: 2400,
    });
    const { targets } = simulate((second) => 45 + noise[second * 2]!, 1200);
    const settled = targets.slice(120);
    const moves = settled.filter((target, at) => at > 0 && target !== settled[at - 1]);
    assert.ok(moves.length <= 2, `in 18 minutes it went ${moves}`);
    assert.ok(settled.filter((target) => target === 5).length > 0.9 * settled.length);
  });

  it('settles under constant load when the delay is shorter than the window', () => {
    const { changes } = simulate((second) => (second < 60 ? 0 : 40), 300, {
      downscaleDelayMs: 1000,
    });
    assert.ok(isRising(changes), `it went ${changes}`);
    assert.equal(changes.at(-1), 4);
  });

  it('wakes from zero at once, stops at the maximum, and returns to zero', () => {
    const settings = { minReplicas: 0, maxReplicas: 4, targetOngoingRequests: 1 };
    const { targets } = simulate(
      (second) => (second >= 100 && second < 120 ? 20 : 0),
      300,
      settings,
      0,
    );
    assert.deepEqual(
      [targets[99], targets[100]! > 0, Math.max(...targets), targets.at(-1)],
      [0, true, 4, 0],
    );
  });

  it('keeps an adopted count for a whole delay, though it has measured nothing', () => {
    const { targets } = simulate(() => 0, 70, {}, 6);
    assert.deepEqual([targets[59], targets[61]], [6, 1]);
  });
});
