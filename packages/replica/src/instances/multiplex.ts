import type { Invocation } from '../calls/invocation.js';
import type { Checkout } from './instances.js';
import { KeyedInstances } from './keyed-instances.js';
import { outsideRequests } from './residents.js';

/** While a key waits and no instance is idle, one more instance is closed this often. */
const CLOSE_PERIOD_MS = 100;

interface Model {
  readonly key: string;
  /** Undefined while it loads. */
  checkout: Checkout | undefined;
  users: number;
  lastUse: number;
  /** It takes no new calls, so that it comes to be idle however hot its key is. */
  closed: boolean;
}

interface Waiter {
  resolve(checkout: Checkout): void;
  reject(error: unknown): void;
}

/**
 * Holds at most `maxPerReplica` instances, counting those that are loading or being torn down.
 * Keys get room in the order in which they asked, from the idle instance that was used longest ago.
 */
export class Multiplex extends KeyedInstances {
  readonly #models = new Map<string, Model>();
  readonly #leaving = new Set<string>();
  /** Calls whose key has no room yet, is loading, or is closed. */
  readonly #waiting = new Map<string, Set<Waiter>>();
  #uses = 0;
  #closeTimer: NodeJS.Timeout | undefined;

  protected checkOut(key: string, invocation: Invocation): Checkout | Promise<Checkout> {
    const model = this.#models.get(key);
    if (model?.checkout && !model.closed) {
      model.users++;
      model.lastUse = this.#uses++;
      return model.checkout;
    }
    const waiters = this.#waiting.get(key) ?? new Set();
    this.#waiting.set(key, waiters);
    return new Promise((resolve, reject) => {
      const waiter = { resolve, reject };
      waiters.add(waiter);
      invocation.onCancel((reason) => {
        if (this.#waiting.get(key) !== waiters) return;
        waiters.delete(waiter);
        if (waiters.size === 0) this.#waiting.delete(key);
        reject(reason);
        this.#arrange();
      });
      this.#arrange();
    });
  }

  get #capacity(): number {
    return this.host.spec.multiplex?.maxPerReplica ?? 1;
  }

  /** Loads the waiting keys that there is room for, and makes room for the rest. */
  #arrange(): void {
    let homeless = 0;
    for (const key of this.#waiting.keys()) {
      if (this.#models.has(key)) continue;
      const hasRoom = this.#models.size + this.#leaving.size < this.#capacity;
      if (hasRoom && !this.#leaving.has(key)) this.#load(key);
      else homeless++;
    }
    const lacksRoom = (): boolean => this.#models.size + homeless > this.#capacity;
    let evicted = false;
    while (lacksRoom()) {
      const idle = this.#leastRecent((model) => model.users === 0);
      if (!idle) break;
      this.#evict(idle);
      evicted = true;
    }
    const starved = homeless > 0 && lacksRoom();
    if (evicted || !starved) this.#reopen();
    if (starved) this.#closeTimer ??= setInterval(() => this.#closeOne(), CLOSE_PERIOD_MS);
  }

  /**
   * Closing one instance at a time lets the other keys go on serving. Another is closed each period,
   * because the first may be busy with a long stream.
   */
  #closeOne(): void {
    const model = this.#leastRecent(({ closed }) => !closed);
    if (model) model.closed = true;
  }

  #reopen(): void {
    clearInterval(this.#closeTimer);
    this.#closeTimer = undefined;
    for (const model of this.#models.values()) {
      if (model.closed) this.#open(model);
    }
  }

  #open(model: Model): void {
    model.closed = false;
    for (const waiter of this.#takeWaiters(model.key)) {
      model.users++;
      waiter.resolve(model.checkout as Checkout);
    }
  }

  #takeWaiters(key: string): Iterable<Waiter> {
    const waiters = this.#waiting.get(key) ?? [];
    this.#waiting.delete(key);
    return waiters;
  }

  #leastRecent(eligible: (model: Model) => boolean): Model | undefined {
    let oldest: Model | undefined;
    for (const model of this.#models.values()) {
      if (!model.checkout || !eligible(model)) continue;
      if (!oldest || model.lastUse < oldest.lastUse) oldest = model;
    }
    return oldest;
  }

  /** The load belongs to no caller: it goes on if they all leave, and serves whoever comes next. */
  #load(key: string): void {
    const model: Model = { key, checkout: undefined, users: 0, lastUse: 0, closed: false };
    this.#models.set(key, model);
    outsideRequests(() => this.residents.load(key)).then(
      (instance) => {
        model.checkout = { instance, release: () => this.#release(model) };
        model.lastUse = this.#uses++;
        this.#open(model);
        this.#arrange();
      },
      (error: unknown) => {
        this.#models.delete(key);
        for (const waiter of this.#takeWaiters(key)) waiter.reject(error);
        this.#arrange();
      },
    );
  }

  #release(model: Model): void {
    model.lastUse = this.#uses++;
    if (--model.users > 0) return;
    if (this.#waiting.size > 0 || this.#models.size > this.#capacity) this.#arrange();
  }

  #evict({ key }: Model): void {
    this.#models.delete(key);
    this.#leaving.add(key);
    void this.residents.evict(key).then(() => {
      this.#leaving.delete(key);
      this.#arrange();
    });
  }
}
