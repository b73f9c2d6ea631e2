import { type Claim, StoreUnavailable } from '@troupe/store/store';
import type { Invocation } from '../../calls/invocation.js';
import type { Unlocker } from '../instances.js';
import { type StoredState, sameState } from './actor.js';
import type { Change } from './commit-group.js';
import type { LockStore } from './lock-store.js';

/** A lock outlasts its call's deadline by this much, so a call that ends in time can commit. */
const MARGIN_MS = 5000;
/** A stream's chunk goes out only if the store has vouched for the lock this recently. */
const TRUST_MS = 250;
/** A key whose calls come this close together keeps its lock between them, for this long. */
export const LINGER_MS = 20;

export function mayHaveApplied(error: unknown): boolean {
  return error instanceof StoreUnavailable && error.maybeApplied;
}

/** A replica's lock on one key. While it stands, nobody else can read the state to change it. */
export class KeyLock {
  /** What the store held when the lock was granted. */
  stored: StoredState;
  /** Whether the key was called just before, and so is likely to be called again. */
  isHot = false;
  /** From then on it takes no more calls, so that another replica can have its turn. */
  yieldsAt = 0;
  /** Set as soon as it is being freed. */
  freeing: Promise<boolean> | undefined = undefined;
  #confirmedAt = 0;
  #expiresAt = 0;
  /** A renewal compares the store's value with ours, so none may overlap a write. Never rejects. */
  #trip: Promise<unknown> | undefined;
  #lost = false;

  constructor(
    private readonly store: LockStore,
    readonly claim: Claim,
    /** The latest call to run under it. */
    private invocation: Invocation,
    private readonly onFreed: (lock: KeyLock) => void,
  ) {}

  /** Gives the token of whoever is in the way, or `undefined` if the lock is now ours. */
  async tryToTake(stealFrom?: string): Promise<string | undefined> {
    const now = performance.now();
    const needed = Math.max(now, neededUntil(this.invocation, now)) + MARGIN_MS;
    // A call that starts during a renewal counts on the time that the lock had before it.
    const expiresAt = Math.max(needed, this.#expiresAt);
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

  /** Lets one more call run under the lock. False if that call has to take a new one. */
  extendTo(invocation: Invocation, now: number): boolean {
    // The call may block the event loop up to its deadline, so no renewal can be counted on.
    if (this.#lost || now >= this.yieldsAt || this.#isShortFor(invocation, now)) return false;
    this.invocation = invocation;
    this.isHot = true;
    return true;
  }

  expectsMore(now: number): boolean {
    return this.isHot && now < this.yieldsAt;
  }

  /** A stream moves its deadline as it goes. A cancelled call that runs on is left to expire. */
  renewIfDue(now: number): void {
    if (this.#lost || this.#trip || this.freeing || this.invocation.cancellation) return;
    if (this.#isShortFor(this.invocation, now)) this.save().catch(() => {});
  }

  /** False if the key has gone to another, or the store cannot say. */
  async isStillOurs(): Promise<boolean> {
    if (performance.now() - this.#confirmedAt > TRUST_MS) await this.save().catch(() => {});
    return !this.#lost;
  }

  /**
   * Applies the change and keeps the key. With no change, it renews the lock. False, with no change,
   * if the lock had been lost. After a failure the lock counts as lost.
   */
  async save(change?: Change): Promise<boolean> {
    while (this.#trip) await this.#trip;
    if (this.#lost || this.freeing) return false;
    const trip = change ? this.#write(change) : this.#renew();
    this.#trip = trip
      .catch(() => false)
      .then((held) => {
        this.#lost = !held;
        this.#trip = undefined;
      });
    await this.#trip;
    return await trip;
  }

  /** Applies the change and frees the key. False, with no change, if the lock had been lost. */
  free(change?: Change, unlockWith?: Unlocker): Promise<boolean> {
    this.freeing = this.#free(change, unlockWith);
    return this.freeing;
  }

  async #free(change?: Change, unlockWith?: Unlocker): Promise<boolean> {
    if (this.#trip) await this.#trip;
    try {
      if (unlockWith && !this.#lost) return await unlockWith({ claim: this.claim, change });
      return (await this.store.unlock(this.claim, this.#lost ? undefined : change)) && !this.#lost;
    } catch (error) {
      this.store.abandon(this.claim, this.#expiresAt);
      if (this.#lost) return false;
      throw error;
    } finally {
      this.onFreed(this);
    }
  }

  #isShortFor(invocation: Invocation, now: number): boolean {
    return neededUntil(invocation, now) + MARGIN_MS / 2 > this.#expiresAt;
  }

  async #write({ value }: Change): Promise<boolean> {
    const now = performance.now();
    if (!(await this.store.save(this.claim, value))) return false;
    this.stored = value;
    this.#confirmedAt = now;
    return true;
  }

  /** A free lock is granted too, and another replica may have come and gone meanwhile. */
  async #renew(): Promise<boolean> {
    const before = this.stored;
    return (await this.tryToTake()) === undefined && sameState(before, this.stored);
  }
}

/** A stream has no deadline while its reader is behind, and a whole timeout once it reads on. */
function neededUntil(invocation: Invocation, now: number): number {
  return invocation.hasCredit ? invocation.stepDeadline(now) : now + invocation.timeoutMs;
}
