import assert from 'node:assert/strict';
import {
  addOutcome,
  DEFAULT_RULES,
  type Evidence,
  noEvidence,
  type Outcomes,
} from '@troupe/protocol/control/canary';
import { judge } from '../src/decide/canary/verdict.js';
import { simulate, type Traffic } from './simulated-traffic.js';

type Side = [requests: number, errors: number, ms: number];

function evidence(serving: Side, canary: Side): Evidence {
  const result = noEvidence();
  const fill = (outcomes: Outcomes, [requests, errors, ms]: Side): void => {
    for (let at = 0; at < requests; at++) addOutcome(outcomes, at < errors, ms);
  };
  fill(result.serving, serving);
  fill(result.canary, canary);
  return result;
}

describe('the verdict on a canary', () => {
  const [EARLY, OVER] = [1000, DEFAULT_RULES.stepMs];
  const cases: [string, Side, Side, number, string, RegExp][] = [
    ['no traffic', [0, 0, 5], [0, 0, 5], OVER, 'wait', /canary has had 0 of the 100/],
    ['too few requests, all bad', [900, 0, 5], [99, 99, 5], OVER, 'wait', /99 of the 100/],
    ['nothing to compare with', [3, 0, 5], [500, 0, 5], OVER, 'wait', /release has had 3 of/],
    ['equal, before the step ends', [900, 0, 5], [100, 0, 5], EARLY, 'wait', /59 s to go/],
    ['equal', [900, 0, 5], [100, 0, 5], OVER, 'pass', /0 errors in 100 requests/],
    ['equally bad', [900, 450, 5], [100, 50, 5], OVER, 'pass', /50%/],
    ['just at the limit', [1000, 70, 5], [100, 8, 5], OVER, 'pass', /8%/],
    ['a few more errors', [900, 0, 5], [100, 3, 5], OVER, 'wait', /may be chance/],
    ['many more errors', [900, 0, 5], [100, 10, 5], EARLY, 'fail', /10 errors in 100 .*0 errors/],
    ['slow, while it warms up', [900, 0, 20], [100, 0, 90], EARLY, 'wait', /to go/],
    ['slow', [900, 0, 20], [100, 0, 50], OVER, 'fail', /p95 is more than 2 times/],
    ['slower, within the ratio', [900, 0, 100], [100, 0, 180], OVER, 'pass', /p95/],
    ['slower, by under 10 ms', [900, 0, 1], [100, 0, 9], OVER, 'pass', /p95/],
  ];
  for (const [name, serving, canary, elapsedMs, outcome, reason] of cases) {
    it(`is "${outcome}" for: ${name}`, () => {
      const verdict = judge(evidence(serving, canary), DEFAULT_RULES, elapsedMs);
      assert.equal(verdict.outcome, outcome);
      assert.match(verdict.reason, reason);
    });
  }
});

// docs/canaries.md quotes these figures. With RUNS set, there are that many runs, and they are printed.
describe('simulated runs of --canary 10,50 --auto', function () {
  this.timeout(600_000);
  const { RUNS } = process.env;
  const rejected = (traffic: Traffic): number => {
    const result = simulate(traffic, Number(RUNS ?? 200));
    if (RUNS) console.log(JSON.stringify({ ...traffic, ...result }));
    return result.rejected;
  };
  const services: Traffic[] = [
    { perSecond: 2, errors: 0, shape: 'steady' },
    { perSecond: 20, errors: 0.01, shape: 'long tail' },
    { perSecond: 50, errors: 0.05, shape: 'two speeds' },
  ];

  for (const service of services) {
    const { perSecond, errors, shape } = service;
    it(`tell equal from worse: ${perSecond} a second, ${errors * 100}% errors, ${shape}`, () => {
      assert.ok(rejected(service) < 0.01);
      assert.ok(rejected({ ...service, moreErrors: 0.05 }) > 0.99);
    });
  }

  it('catch a release that is three times as slow', () => {
    assert.ok(rejected({ perSecond: 20, errors: 0, shape: 'steady', slowdown: 3 }) > 0.99);
  });
});
