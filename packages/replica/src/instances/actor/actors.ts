import { setImmediate as nextTurn } from 'node:timers/promises';
import { METRICS } from '@troupe/shared/metrics/catalogue';
import type { Invocation } from '../../calls/invocation.js';
import type { Checkout, InstanceHost } from '../instances.js';
import { KeyedInstances } from '../keyed-instances.js';
import { ActorCache } from './actor-cache.js';
import { KeyLocks } from './key-locks.js';
import { Pace } from './pace.js';
import { Tenure } from './tenure.js';
import { COMMIT_OUTCOMES, Transaction, type TransactionHome } from './transaction.js';

/** One timer renews every lock and finds every idle actor, so that no call needs its own. */
const SWEEP_PERIOD_MS = 250;

/**
 * Instances with durable state. A call locks its key in the store, and runs on an instance that has
 * seen exactly what is stored. The calls that come close behind it run under the same lock, and
 * share commits. The call server gives a key's calls their turns.
 */
export class Actors extends KeyedInstances {
  readonly #locks: KeyLocks;
  readonly #home: TransactionHome;
  #sweeper: NodeJS.Timeout | undefined;

  constructor(host: InstanceHost) {
    super(host);
    const { application, deployment, recorder } = host;
    const commits = Object.fromEntries(
      COMMIT_OUTCOMES.map((outcome) => [
        outcome,
        recorder.counter(METRICS.actorCommits, { application, deployment, outcome }),
      ]),
    ) as TransactionHome['commits'];
    this.#locks = new KeyLocks(host);
    const cache = new ActorCache(this.residents, this.sample);
    this.#home = { deployment, commits, cache, pace: new Pace(), tenures: new Map() };
  }

  override async start(): Promise<void> {
    this.#sweeper = setInterval(() => this.#sweep(), SWEEP_PERIOD_MS).unref();
    // Early, to spare the first call. If the store is down, each call tries again.
    await this.#locks.store.open().catch(() => {});
  }

  override reconfigure(userConfig: unknown): Promise<void> {
    return this.#home.cache.duringHook(() => super.reconfigure(userConfig));
  }

  override async teardown(): Promise<void> {
    clearInterval(this.#sweeper);
    for (const tenure of this.#home.tenures.values()) void tenure.close();
    await Promise.all([this.#locks.freed(), super.teardown()]);
  }

  protected async checkOut(key: string, invocation: Invocation): Promise<Checkout> {
    const home = this.#home;
    const tenure = home.tenures.get(key);
    if (tenure?.pending && !home.pace.mayRunAhead(invocation, performance.now())) {
      await tenure.pending;
      // The replies are made in the first turn of the loop, and have left by the end of the second.
      await nextTurn();
      await nextTurn();
      if (invocation.cancellation) throw invocation.cancellation;
    }
    if (tenure?.admit(invocation)) return new Transaction(home, tenure, invocation);
    if (tenure) await tenure.close();
    return new Transaction(home, await this.#beginTenure(key, invocation), invocation);
  }

  async #beginTenure(key: string, invocation: Invocation): Promise<Tenure> {
    const { cache } = this.#home;
    const lock = await this.#locks.take(key, invocation);
    const actor = cache.checkOut(key, lock.stored);
    try {
      if (actor.loading) await unlessCancelled(actor.loading, invocation);
      if (invocation.cancellation) throw invocation.cancellation;
      return new Tenure(this.#home, actor, lock);
    } catch (error) {
      // A load that outlasts this call goes on, and serves the next.
      cache.checkIn(actor);
      lock.free().catch(() => {});
      throw error;
    }
  }

  #sweep(): void {
    const now = performance.now();
    this.#locks.maintain(now);
    this.#home.cache.evictIdleSince(now - (this.host.spec.actor?.idleTimeoutMs ?? 0));
  }
}

function unlessCancelled(work: Promise<void>, invocation: Invocation): Promise<void> {
  return new Promise((resolve, reject) => {
    if (invocation.cancellation) reject(invocation.cancellation);
    invocation.onCancel(reject);
    work.then(resolve, reject);
  });
}
