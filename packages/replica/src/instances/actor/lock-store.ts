import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '@troupe/shared/errors/thrown';
import { type Claim, type LockResult, type Store, StoreFull } from '@troupe/store/store';
import type { InstanceHost } from '../instances.js';

const RETRY_PERIOD_MS = 250;
/** Past this, a lock that we could not free is left to expire, or for our next call to take over. */
const MAX_ABANDONED = 1024;
const WARNING_PERIOD_MS = 5000;

/** The store's locks as one replica uses them. It reports outages, and clears up after them. */
export class LockStore {
  #store: Store | undefined;
  /** Locks that may still stand in our name, and when each expires by `performance.now()`. */
  readonly #abandoned = new Map<Claim, number>();
  #warnedAt = Number.NEGATIVE_INFINITY;

  constructor(private readonly host: InstanceHost) {}

  async open(): Promise<Store> {
    this.#store ??= await this.host.store().catch(this.#report);
    return this.#store;
  }

  async lock(claim: Claim, ttlMs: number, stealFrom?: string): Promise<LockResult> {
    const store = this.#store ?? (await this.open());
    return await store.lock(claim, ttlMs, stealFrom).catch(this.#report);
  }

  /** Only after a `lock` has been answered, so the store is open. */
  unlock(claim: Claim, change?: { value: Uint8Array | undefined }): Promise<boolean> {
    return (this.#store as Store).unlock(claim, change).catch(this.#report);
  }

  save(claim: Claim, value: Uint8Array | undefined): Promise<boolean> {
    return (this.#store as Store).save(claim, value).catch(this.#report);
  }

  /** Frees a lock once the store is back. Other replicas would wait for it while this one lives. */
  abandon(claim: Claim, expiresAt: number): void {
    if (this.#abandoned.size >= MAX_ABANDONED || this.#abandoned.has(claim)) return;
    if (this.#abandoned.set(claim, expiresAt).size === 1) void this.#freeAbandoned();
  }

  async #freeAbandoned(): Promise<void> {
    while (this.#abandoned.size > 0) {
      await sleep(RETRY_PERIOD_MS, undefined, { ref: false });
      const done = await Promise.all(
        [...this.#abandoned].map(async ([claim, expiresAt]) => {
          if (expiresAt < performance.now()) return [claim];
          return await this.unlock(claim).then(
            () => [claim],
            () => [],
          );
        }),
      );
      for (const claim of done.flat()) this.#abandoned.delete(claim);
    }
  }

  readonly #report = (error: unknown): never => {
    const now = performance.now();
    if (now - this.#warnedAt > WARNING_PERIOD_MS) {
      this.#warnedAt = now;
      const effect =
        error instanceof StoreFull
          ? 'Actor calls that add to their state fail until the store has room.'
          : 'Actor calls fail until the store is back.';
      this.host.log.warn(`${effect} ${messageOf(error)}`);
    }
    throw error;
  };
}
