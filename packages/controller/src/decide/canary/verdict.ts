// A canary fails when it is over a limit beyond chance, and passes when it is within the limits.
// Between the two it waits for more requests, which settle the matter one way or the other.
import type { CanaryRules, Evidence, Outcomes } from '@troupe/protocol/control/canary';
import { figuresOf, P95, quantileMs, requestsIn } from './figures.js';

/**
 * "Beyond chance", in standard deviations. The counts are looked at every second, and each look is
 * another chance of bad luck, so the usual 2 would reject a good release far too often.
 */
const SIGMAS = 3;
/** Twice as slow does not matter, and is mostly noise, where it means 2 ms in place of 1. */
const MIN_SLOWDOWN_MS = 10;
/** At a high share the serving release gets few requests, and `minRequests` would take long. */
const MIN_SERVING_REQUESTS = 20;
/** 2 errors in 100 against 1 in 100 is an increase of 0.01, and not a hair more. */
const ROUNDING = 1e-9;

export interface Verdict {
  outcome: 'pass' | 'fail' | 'wait';
  /** A sentence or two, for users. */
  reason: string;
}

type Finding = 'within' | 'unclear' | 'over';

/** `elapsedMs` is how long the step has lasted. */
export function judge(evidence: Evidence, rules: CanaryRules, elapsedMs: number): Verdict {
  const { minRequests, maxErrorIncrease, maxLatencyRatio, stepMs } = rules;
  const wait = (reason: string): Verdict => ({ outcome: 'wait', reason });
  const needed = { canary: minRequests, serving: Math.min(minRequests, MIN_SERVING_REQUESTS) };
  for (const side of ['canary', 'serving'] as const) {
    const had = requestsIn(evidence[side]);
    if (had >= needed[side]) continue;
    const name = side === 'canary' ? 'canary' : 'serving release';
    return wait(`Waiting for requests: the ${name} has had ${had} of the ${needed[side]} needed.`);
  }

  const figures = `Canary: ${inWords(evidence.canary)}. Serving: ${inWords(evidence.serving)}.`;
  const fail = (reason: string): Verdict => ({ outcome: 'fail', reason: `${reason} ${figures}` });
  const errors = compareErrors(evidence, maxErrorIncrease);
  if (errors === 'over')
    return fail(`Its share of errors is more than ${maxErrorIncrease} above the serving one's.`);
  // Latency is not judged early, since new replicas are slow until they have warmed up.
  if (elapsedMs < stepMs)
    return wait(`This step has ${Math.ceil((stepMs - elapsedMs) / 1000)} s to go.`);
  const latency = compareLatency(evidence, maxLatencyRatio);
  if (latency === 'over')
    return fail(`Its p95 is more than ${maxLatencyRatio} times the serving one's.`);
  if (errors === 'within' && latency === 'within') return { outcome: 'pass', reason: figures };
  const worry = errors === 'within' ? 'is slower' : 'has more errors';
  return wait(`Waiting for requests: the canary ${worry}, but that may be chance.`);
}

/** Newcombe's interval for a difference of shares, which holds for small counts too. */
function compareErrors({ canary, serving }: Evidence, maxIncrease: number): Finding {
  const [ours, theirs] = [errorShare(canary), errorShare(serving)];
  const excess = ours.share - theirs.share - maxIncrease;
  if (excess <= ROUNDING) return 'within';
  const chance = Math.hypot(ours.share - ours.low, theirs.high - theirs.share);
  return excess > chance ? 'over' : 'unclear';
}

/** The true p95 of 100 requests may be anywhere from their p84 to their p99. */
function compareLatency({ canary, serving }: Evidence, maxRatio: number): Finding {
  const isOver = (canaryShare: number, servingShare: number): boolean => {
    const servingMs = quantileMs(serving, servingShare);
    const limitMs = Math.max(servingMs * maxRatio, servingMs + MIN_SLOWDOWN_MS);
    return quantileMs(canary, canaryShare) > limitMs;
  };
  if (!isOver(P95, P95)) return 'within';
  const atBest = wilsonInterval(P95, requestsIn(canary)).low;
  const atWorst = wilsonInterval(P95, requestsIn(serving)).high;
  return isOver(atBest, atWorst) ? 'over' : 'unclear';
}

function errorShare(outcomes: Outcomes): { share: number; low: number; high: number } {
  const requests = requestsIn(outcomes);
  const share = outcomes.errors / requests;
  return { share, ...wilsonInterval(share, requests) };
}

/** The true shares that could have given `share` in so many requests. */
function wilsonInterval(share: number, requests: number): { low: number; high: number } {
  const pull = SIGMAS ** 2 / requests;
  const middle = (share + pull / 2) / (1 + pull);
  const reach = Math.sqrt(pull * share * (1 - share) + pull ** 2 / 4) / (1 + pull);
  return { low: middle - reach, high: middle + reach };
}

function inWords(outcomes: Outcomes): string {
  const { requests, errors, p95Ms } = figuresOf(outcomes);
  const percent = Number(((100 * errors) / requests).toFixed(1));
  return `${errors} ${errors === 1 ? 'error' : 'errors'} in ${requests} requests (${percent}%), p95 ${p95Ms} ms`;
}
