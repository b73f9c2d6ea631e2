import type { Invocation } from '../../calls/invocation.js';
import type { MethodStats } from '../../calls/method-stats.js';

/** A call that takes longer than this may have blocked the event loop. */
const QUICK_MS = 5;
const MAX_CALLS_ON_TRIAL = 1000;
/** A full store refuses only growth, so for this long after a refusal no call shares its fate. */
const CAUTION_MS = 5000;

/**
 * Says which calls may start while earlier ones wait for their commit. No answer from the store can
 * be read while a call blocks, so only a method that has been seen to be quick may.
 */
export class Pace {
  /** The quick calls that a method still has to make. One that has never run has no entry. */
  readonly #onTrial = new Map<MethodStats, number>();
  #cautiousUntil = 0;

  /** An attempt at a job never may: another call's failure would cost it a retry. */
  mayRunAhead({ stats, session }: Invocation, now: number): boolean {
    return session.takesSlots && this.#onTrial.get(stats) === 0 && now >= this.#cautiousUntil;
  }

  ran({ stats }: Invocation, tookMs: number): void {
    const trial = Math.min(MAX_CALLS_ON_TRIAL, Math.floor(tookMs / QUICK_MS));
    this.#onTrial.set(stats, Math.max(trial, (this.#onTrial.get(stats) ?? 0) - 1));
  }

  storeWasFull(now: number): void {
    this.#cautiousUntil = now + CAUTION_MS;
  }
}
