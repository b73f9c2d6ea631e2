import { setTimeout as sleep } from 'node:timers/promises';
import { actorStateKey, turnstileKey } from '@troupe/protocol/codec/actor-state';
import { ServeError } from '@troupe/shared/errors/serve-error';
import type { Claim } from '@troupe/store/store';
import type { Invocation } from '../../calls/invocation.js';
import type { InstanceHost } from '../instances.js';
import { storeFailed } from './actor-errors.js';
import { KeyLock, LINGER_MS } from './key-lock.js';
import { LockStore } from './lock-store.js';

const FIRST_PAUSE_MS = 2;
const LONGEST_PAUSE_MS = 20;
/** Calls closer together than this form a streak: a waiting replica may poll and miss every gap. */
const STREAK_GAP_MS = 2 * LONGEST_PAUSE_MS;
/** After a streak this long, the lock is freed and the next call goes through the turnstile. */
const MAX_STREAK_MS = 200;
/** Renewed at each attempt, so it runs out only when its holder has died or frozen. */
const TURNSTILE_TTL_MS = 1000;
/** A holder that our route does not list may just be new. The route gets this long to catch up. */
const ROUTE_LAG_MS = 250;

/**
 * Gets calls the lock on their key. Routing only makes it likely that a key stays with one replica;
 * this lock is what makes it safe.
 *
 * Uncontended, it is one round trip. A replica that must wait first takes a second lock, the
 * turnstile, and one that has been busy with the key passes through it too, so neither starves.
 */
export class KeyLocks {
  readonly store: LockStore;
  readonly #held = new Set<KeyLock>();
  readonly #streaks = new Map<string, { began: number; ended: number }>();
  #count = 0;

  constructor(private readonly host: InstanceHost) {
    this.store = new LockStore(host);
  }

  async take(key: string, invocation: Invocation): Promise<KeyLock> {
    const { application, deployment, replicaId } = this.host;
    const token = `${replicaId}:${this.#count++}`;
    const claim = { key: actorStateKey(application, deployment, key), token };
    const lock = new KeyLock(this.store, claim, invocation, this.#onFreed);
    const lastEnded = this.#streaks.get(claim.key)?.ended ?? Number.NEGATIVE_INFINITY;
    lock.isHot = performance.now() - lastEnded < LINGER_MS;
    try {
      if (this.#mustGiveWay(claim.key) || (await lock.tryToTake()) !== undefined) {
        await this.#waitFor(lock, invocation);
        this.#streaks.delete(claim.key);
      }
    } catch (error) {
      this.#streaks.delete(claim.key);
      throw error instanceof ServeError ? error : storeFailed(deployment, error);
    }
    const began = this.#streaks.get(claim.key)?.began ?? performance.now();
    this.#streaks.set(claim.key, { began, ended: Number.POSITIVE_INFINITY });
    lock.yieldsAt = began + MAX_STREAK_MS;
    this.#held.add(lock);
    return lock;
  }

  /** Resolves when the store has answered for the locks that are being freed now. */
  async freed(): Promise<void> {
    await Promise.allSettled(Array.from(this.#held, (lock) => lock.freeing));
  }

  /** Call it about once a second. */
  maintain(now: number): void {
    for (const lock of this.#held) lock.renewIfDue(now);
    for (const [key, { ended }] of this.#streaks) {
      if (now - ended > STREAK_GAP_MS) this.#streaks.delete(key);
    }
  }

  readonly #onFreed = (lock: KeyLock): void => {
    this.#held.delete(lock);
    const streak = this.#streaks.get(lock.claim.key);
    if (streak) streak.ended = performance.now();
  };

  #mustGiveWay(storeKey: string): boolean {
    const streak = this.#streaks.get(storeKey);
    if (!streak) return false;
    const now = performance.now();
    if (now - streak.ended > STREAK_GAP_MS) streak.began = now;
    streak.ended = Number.POSITIVE_INFINITY;
    return now - streak.began > MAX_STREAK_MS;
  }

  async #waitFor(lock: KeyLock, invocation: Invocation): Promise<void> {
    const turnstile: Claim = { key: turnstileKey(lock.claim.key), token: lock.claim.token };
    let blocker: string | undefined;
    let blockedSince = 0;
    try {
      for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(LONGEST_PAUSE_MS, pauseMs * 2)) {
        if ((await this.store.lock(turnstile, TURNSTILE_TTL_MS)).holder === turnstile.token) {
          const mayTakeOver = blocker !== undefined && this.#isGone(blocker, blockedSince);
          const holder = await lock.tryToTake(mayTakeOver ? blocker : undefined);
          if (holder === undefined) return;
          if (holder !== blocker) [blocker, blockedSince] = [holder, performance.now()];
        }
        await sleep(pauseMs);
        if (invocation.cancellation || invocation.expired) {
          throw new ServeError(504, `${this.host.deployment} did not answer in time.`);
        }
      }
    } finally {
      this.store.unlock(turnstile).catch(() => {});
    }
  }

  /** A lock in this replica's own name is a leftover, since it holds one lock on a key at a time. */
  #isGone(token: string, blockedSince: number): boolean {
    const { replicaId, ownRoute } = this.host;
    const holder = token.slice(0, token.lastIndexOf(':'));
    if (holder === replicaId) return true;
    if (!ownRoute || performance.now() - blockedSince < ROUTE_LAG_MS) return false;
    return !ownRoute.replicas.includes(holder) && !ownRoute.unrouted.includes(holder);
  }
}
