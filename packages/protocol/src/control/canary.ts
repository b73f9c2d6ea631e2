import type { Release } from './application.js';

/** How the controller judges a canary. */
export interface CanaryRules {
  stepMs: number;
  minRequests: number;
  maxErrorIncrease: number;
  maxLatencyRatio: number;
}

export const DEFAULT_RULES: CanaryRules = {
  stepMs: 60_000,
  minRequests: 100,
  maxErrorIncrease: 0.01,
  maxLatencyRatio: 2,
};

export const MAX_STEPS = 20;

/** What `deploy --canary` asks for. Shares are percentages. Without `auto` there is only one. */
export interface CanaryPlan {
  shares: number[];
  auto?: Partial<CanaryRules> | undefined;
}

/** Why these shares, each a percentage, make no sense together. */
export function findPlanProblem({ shares, auto }: CanaryPlan): string | undefined {
  const [first = 0] = shares;
  if (!auto) return shares.length > 1 ? 'Stepping through several shares needs --auto.' : undefined;
  if (first === 0 || first === 100)
    return 'Under --auto the first share must be above 0 and below 100, so that both sides have requests to compare.';
  const rises = shares.every((share, at) => share > (shares[at - 1] ?? 0));
  return rises ? undefined : 'Each share must be above the one before it.';
}

/** The body of `PUT /api/applications/<application>/canary`. */
export interface CanaryRequest extends CanaryPlan {
  release: Release;
}

/** A release that runs beside the serving one, as an application's record keeps it. */
export interface Canary {
  /** Tells this run of the release from an earlier one. */
  run: number;
  release: Release;
  /** The share of requests that it takes. Absent until its first replicas are ready. */
  percent?: number;
  /** The share that it is to take, once it has the replicas for that. */
  targetPercent: number;
  auto?: CanaryRules & { shares: number[] };
}

/** Requests are compared within one step: one run, at one share. */
export function stepOf({ run, percent }: Canary): string {
  return `${run}/${percent}`;
}

/** The requests that one side has finished. */
export interface Outcomes {
  /** Those that ended in a 5xx. */
  errors: number;
  /** How many fell into each `durationBucket`. It ends with the last that is not empty. */
  durations: number[];
}

/** The requests of one step that either side could have had, so that like is compared with like. */
export interface Evidence {
  serving: Outcomes;
  canary: Outcomes;
}

/** One proxy's running totals for a step. */
export interface StepReport extends Evidence {
  application: string;
  step: string;
}

export function noEvidence(): Evidence {
  return { serving: { errors: 0, durations: [] }, canary: { errors: 0, durations: [] } };
}

// The metrics' buckets are up to 2.5 times apart, too coarse to tell a ratio of 2. These are 9% apart.
const SHORTEST_MS = 0.1;
const BUCKETS_PER_DOUBLING = 8;

export function durationBucket(ms: number): number {
  return Math.max(0, Math.round(Math.log2(ms / SHORTEST_MS) * BUCKETS_PER_DOUBLING));
}

/** The duration in the middle of a bucket. */
export function bucketMs(bucket: number): number {
  return SHORTEST_MS * 2 ** (bucket / BUCKETS_PER_DOUBLING);
}

export function addOutcome(outcomes: Outcomes, isError: boolean, ms: number): void {
  const { durations } = outcomes;
  const bucket = durationBucket(ms);
  while (durations.length <= bucket) durations.push(0);
  (durations[bucket] as number)++;
  if (isError) outcomes.errors++;
}
