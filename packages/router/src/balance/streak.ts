// A frame costs both ends more than a quick call does. Among many replicas, each call of a turn
// would pay for a frame of its own. So quick calls that come thick and fast go to one replica
// several in a row, and all others are balanced one by one.

const MAX_LENGTH = 32;
/** How long a streak's calls may take in their replica, which bounds the imbalance that it makes. */
const BUDGET_MS = 1;
/** Calls that arrive further apart than this would share no frame anyway. */
const ARRIVALS_MS = 5;
const PERIOD_MS = 50;

export interface Period {
  lastedMs: number;
  results: number;
  /** The sum of the time that each of those calls took in its replica. */
  tookMs: number;
}

/** Calls that start together also end together, so their time grows with the streak's length. */
export function nextStreakLength(length: number, { lastedMs, results, tookMs }: Period): number {
  if (results === 0) return 1;
  const affordable = (length * BUDGET_MS * results) / tookMs;
  const arriving = (results * ARRIVALS_MS) / lastedMs;
  return Math.max(1, Math.floor(Math.min(affordable, arriving, MAX_LENGTH)));
}

/** How many calls of one method go to the same replica before another is picked. */
export class Streak<Replica> {
  #replica: Replica | undefined = undefined;
  #length = 1;
  #left = 0;
  #results = 0;
  #tookMs = 0;

  constructor(private periodBeganAt: number) {}

  /** The replica for the next call, or none if it is time to pick again. */
  next(now: number): Replica | undefined {
    if (now - this.periodBeganAt >= PERIOD_MS) this.#endPeriod(now);
    return this.#left-- > 0 ? this.#replica : undefined;
  }

  /** `replica` has been picked for a call. */
  begin(replica: Replica | undefined): void {
    this.#replica = replica;
    this.#left = this.#length - 1;
  }

  record(tookMs: number): void {
    this.#results++;
    this.#tookMs += tookMs;
  }

  #endPeriod(now: number): void {
    const lastedMs = now - this.periodBeganAt;
    const period = { lastedMs, results: this.#results, tookMs: this.#tookMs };
    this.#length = nextStreakLength(this.#length, period);
    this.#left = Math.min(this.#left, this.#length - 1);
    this.#results = this.#tookMs = 0;
    this.periodBeganAt = now;
  }
}
