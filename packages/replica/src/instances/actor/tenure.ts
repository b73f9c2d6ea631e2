import { deferred } from '@troupe/shared/async/deferred';
import { StoreFull } from '@troupe/store/store';
import type { Invocation } from '../../calls/invocation.js';
import type { Unlocker } from '../instances.js';
import { type Actor, type StoredState, sameState } from './actor.js';
import type { ActorCache } from './actor-cache.js';
import { errorFor } from './actor-errors.js';
import type { Change, CommitGroup, Verdict } from './commit-group.js';
import { type CommitOwner, CommitQueue } from './commit-queue.js';
import { gates } from './gates.js';
import { type KeyLock, LINGER_MS } from './key-lock.js';
import type { Pace } from './pace.js';

/** What all the tenures of one replica share. */
export interface TenureHome {
  deployment: string;
  cache: ActorCache;
  pace: Pace;
  /** By key. A tenure is here from its start until its lock has been freed. */
  tenures: Map<string, Tenure>;
}

/**
 * One holding of a key's lock, and the calls that run under it. Each starts from the state that the
 * one before it left, which may not be on disk yet. The first call is running when it begins.
 */
export class Tenure implements CommitOwner {
  readonly #commits: CommitQueue;
  readonly #ended = deferred<void>();
  /** The state that the last change left, committed or not. */
  #latest: Change | undefined;
  #isRunning = true;
  /** `closing` takes no more calls. */
  #phase: 'open' | 'closing' | 'ending' = 'open';
  #mustEvict = false;
  #linger: NodeJS.Timeout | undefined;

  constructor(
    private readonly home: TenureHome,
    readonly actor: Actor,
    readonly lock: KeyLock,
  ) {
    this.#commits = new CommitQueue(lock, this);
    home.tenures.set(actor.key, this);
    gates.set(actor.instance, this);
  }

  /** The verdict on the calls that have run, while there is none yet. */
  get pending(): Promise<Verdict> | undefined {
    return this.#commits.pending;
  }

  get gate(): Promise<void> | undefined {
    const { failure, pending } = this.#commits;
    return (failure ? Promise.resolve(failure) : pending)?.then((verdict) => {
      if (verdict.outcome !== 'committed') throw errorFor(this.home.deployment, verdict, false);
    });
  }

  /** Starts the next call. False if it needs a new lock, or a new instance. */
  admit(invocation: Invocation): boolean {
    if (this.#phase !== 'open' || !this.home.cache.isReady(this.actor)) return false;
    this.#isRunning = this.lock.extendTo(invocation, performance.now());
    return this.#isRunning;
  }

  isChange(record: StoredState): boolean {
    if (this.#latest) return !sameState(record, this.#latest.value);
    return this.actor.unsaved || !sameState(record, this.actor.baseline);
  }

  /** Undoes what the running call has done to the state. */
  restore(): void {
    try {
      this.actor.restore(this.#latest ? this.#latest.value : this.actor.baseline);
    } catch {
      // The instance is frozen, `state` is a setter that threw, or it holds another key's object.
      this.#retireInstance();
    }
  }

  /** Ends the running call, and gives the verdict on its commit. */
  finish(change?: Change, unlockWith?: Unlocker): Promise<Verdict> {
    if (change) this.#latest = change;
    // After a deletion, only a new instance has what the initializer and `setup()` give.
    if (change && change.value === undefined) this.#retireInstance();
    // The store frees the lock with any commit that carries jobs.
    if (unlockWith) this.#phase = 'closing';
    this.#isRunning = false;
    const verdict = this.#commits.add(change, unlockWith);
    this.#endIfIdle();
    return verdict;
  }

  /** Ends a running call that gives no answer, and so needs no commit. */
  abandon(): void {
    this.#isRunning = false;
    this.#endIfIdle();
  }

  /** Takes no more calls. Resolves when the key is free. */
  close(): Promise<void> {
    if (this.#phase === 'open') this.#phase = 'closing';
    this.#endIfIdle();
    return this.#ended.promise;
  }

  keepsLock(): boolean {
    if (this.#isRunning) return true;
    if (this.#phase === 'open' && !this.lock.expectsMore(performance.now()))
      this.#phase = 'closing';
    return this.#phase === 'open';
  }

  settled({ change }: CommitGroup, { outcome, cause }: Verdict): void {
    if (outcome !== 'committed') this.#phase = 'closing';
    else if (change) this.actor.committed(change.value);
    if (outcome === 'fenced' || outcome === 'unknown') this.#retireInstance();
    if (cause instanceof StoreFull) this.home.pace.storeWasFull(performance.now());
    this.#endIfIdle();
  }

  #retireInstance(): void {
    this.#mustEvict = true;
    this.#phase = 'closing';
  }

  #endIfIdle(): void {
    if (this.#isRunning || this.#commits.pending || this.#phase === 'ending') return;
    if (!this.keepsLock()) void this.#end();
    else if (this.#linger) this.#linger.refresh();
    else this.#linger = setTimeout(() => this.#closeIfIdle(), LINGER_MS);
  }

  #closeIfIdle(): void {
    if (!this.#isRunning && !this.#commits.pending) void this.close();
  }

  async #end(): Promise<void> {
    const { actor, lock } = this;
    const { cache, tenures } = this.home;
    clearTimeout(this.#linger);
    this.#latest = undefined;
    if (this.#commits.failure && !this.#mustEvict) this.restore();
    this.#phase = 'ending';
    gates.delete(actor.instance);
    if (this.#mustEvict) void cache.evict(actor);
    else cache.checkIn(actor);
    if (!lock.freeing) await lock.free().catch(() => {});
    tenures.delete(actor.key);
    this.#ended.resolve();
  }
}
