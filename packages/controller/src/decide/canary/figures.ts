import { bucketMs, type Outcomes } from '@troupe/protocol/control/canary';
import type { SideFigures } from '@troupe/protocol/control/status';

export const P95 = 0.95;

export function requestsIn({ durations }: Outcomes): number {
  return durations.reduce((sum, count) => sum + count, 0);
}

/** The duration that this share of the requests took at most. */
export function quantileMs(outcomes: Outcomes, share: number): number {
  let left = Math.ceil(requestsIn(outcomes) * share);
  const bucket = outcomes.durations.findIndex((count) => {
    left -= count;
    return count > 0 && left <= 0;
  });
  return bucketMs(bucket);
}

export function sumOutcomes(all: readonly Outcomes[]): Outcomes {
  const sum: Outcomes = { errors: 0, durations: [] };
  for (const { errors, durations } of all) {
    sum.errors += errors;
    for (const [at, count] of durations.entries())
      sum.durations[at] = (sum.durations[at] ?? 0) + count;
  }
  return sum;
}

export function figuresOf(outcomes: Outcomes): SideFigures {
  const requests = requestsIn(outcomes);
  const p95Ms = requests > 0 ? Number(quantileMs(outcomes, P95).toPrecision(3)) : null;
  return { requests, errors: outcomes.errors, p95Ms };
}
