import { type Claim, StoreUnavailable } from '@troupe/store/store';
import type { Invocation } from '../../calls/invocation.js';
import type { Unlocker } from '../instances.js';
import { type StoredState, sameState } from './actor.js';
import type { LockStore } from './lock-store.js';

/** A lock outlasts its call's deadline by this much, so a call that ends in time can commit. */
const MARGIN_MS = 5000;
/** A stream's chunk goes out only if the store has vouched for the lock this recently. */
const TRUST_MS = 250;

export function mayHaveApplied(error: unknown): boolean {
  return error instanceof StoreUnavailable && error.maybeApplied;
}

/** One call's lock on its key. While it stands, nobody else can read the state to change it. */
export class KeyLock {
  /** What the store held when the lock was granted. */
  stored: StoredState;
  #confirmedAt = 0;
  #expiresAt = 0;
  #renewal: Promise<void> | undefined;
  #lost = false;

  constructor(
    private readonly store: LockStore,
    readonly claim: Claim,
    private readonly invocation: Invocation,
    private readonly onFreed: (lock: KeyLock) => void,
  ) {}

  /** Gives the token of whoever is in the way, or `undefined` if the lock is now ours. */
  async tryToTake(stealFrom?: string): Promise<string | undefined> {
    const now = performance.now();
    const expiresAt = Math.max(now, this.#neededUntil(now)) + MARGIN_MS;
    try {
      const { holder, value } = await this.store.lock(this.claim, expiresAt - now, stealFrom);
      if (holder !== this.claim.token) return holder;
      this.stored = value;
      this.#confirmedAt = now;
      this.#expiresAt = expiresAt;
      return undefined;
    } catch (error) {
      if (mayHaveApplied(error)) this.store.abandon(this.claim, expiresAt);
      throw error;
    }
  }

  /** A stream moves its deadline as it goes. A cancelled call that runs on is left to expire. */
  renewIfDue(now: number): void {
    const due = this.#neededUntil(now) + MARGIN_MS / 2 > this.#expiresAt;
    if (due && !this.invocation.cancellation && !this.#lost) void this.#renew();
  }

  /** False if the key has gone to another, or the store cannot say. */
  async isStillOurs(): Promise<boolean> {
    if (!this.#lost && performance.now() - this.#confirmedAt > TRUST_MS) await this.#renew();
    return !this.#lost;
  }

  /** Applies the change and frees the key. False, with no change, if the lock had been lost. */
  async free(change?: { value: StoredState }, unlockWith?: Unlocker): Promise<boolean> {
    this.onFreed(this);
    if (this.#renewal) await this.#renewal;
    try {
      if (unlockWith && !this.#lost) return await unlockWith({ claim: this.claim, change });
      return (await this.store.unlock(this.claim, this.#lost ? undefined : change)) && !this.#lost;
    } catch (error) {
      this.store.abandon(this.claim, this.#expiresAt);
      if (this.#lost) return false;
      throw error;
    }
  }

  /** A stream has no deadline while its reader is behind, and a whole timeout once it reads on. */
  #neededUntil(now: number): number {
    const { hasCredit, deadline, timeoutMs } = this.invocation;
    return hasCredit ? deadline : now + timeoutMs;
  }

  #renew(): Promise<void> {
    const before = this.stored;
    this.#renewal ??= this.tryToTake()
      .then(
        // A free lock is granted too, and another replica may have come and gone meanwhile.
        (holder) => holder !== undefined || !sameState(before, this.stored),
        () => true,
      )
      .then((lost) => {
        this.#lost ||= lost;
        this.#renewal = undefined;
      });
    return this.#renewal;
  }
}
