import { decodeState } from '@troupe/protocol/codec/actor-state';
import { LinkedQueue } from '@troupe/shared/async/linked-queue';
import type { Residents } from '../residents.js';
import { Actor, recordOf, type StoredState, sameState } from './actor.js';
import { Claims } from './claims.js';
import { readField } from './state-objects.js';
import { StateOwner } from './state-owner.js';

/** State is durable, so an actor that is evicted early costs only another `setup()`. */
export const MAX_CACHED_ACTORS = 4096;
export const MAX_CACHED_BYTES = 64 * 1024 * 1024;

/** The actors that one replica has loaded. It is only a cache: the store decides what is current. */
export class ActorCache {
  readonly #actors = new Map<string, Actor>();
  /** Those that no call is using, the longest idle first. */
  readonly #idle = new LinkedQueue<Actor>();
  readonly #claims = new Claims();
  #bytes = 0;
  #runningHooks = 0;
  /** What the initializer gives with no key. `null` if that cannot be encoded. */
  readonly #initial: Promise<StoredState | null>;

  constructor(
    private readonly residents: Residents,
    sample: object,
  ) {
    this.#claims.reserve(readField(sample, 'state'));
    this.#initial = (async () => recordOf(sample))().catch(() => null);
  }

  /** The key's actor, made anew unless it has seen exactly `stored`. It may still be `loading`. */
  checkOut(key: string, stored: StoredState): Actor {
    const known = this.#actors.get(key);
    if (known && sameState(known.stored, stored) && this.isReady(known)) {
      known.queue?.remove(known);
      return known;
    }
    if (known) void this.evict(known);
    // A copy, because the store's answer may be a view that pins a much larger buffer.
    const record = stored && new Uint8Array(stored);
    const actor = new Actor(key, record, new StateOwner(key, this.#claims));
    this.#actors.set(key, actor);
    actor.loading = this.#load(actor);
    actor.loading.catch(() => this.evict(actor));
    return actor;
  }

  checkIn(actor: Actor): void {
    if (this.#actors.get(actor.key) !== actor) return;
    const bytes = (actor.baseline ?? actor.stored)?.length ?? 0;
    this.#bytes += bytes - actor.bytes;
    actor.bytes = bytes;
    actor.idleSince = performance.now();
    this.#idle.push(actor);
    while (this.#bytes > MAX_CACHED_BYTES && this.#idle.first) void this.evict(this.#idle.first);
  }

  async evict(actor: Actor): Promise<void> {
    if (this.#actors.get(actor.key) !== actor) return;
    this.#actors.delete(actor.key);
    actor.queue?.remove(actor);
    this.#bytes -= actor.bytes;
    await this.residents.evict(actor.key);
  }

  evictIdleSince(time: number): void {
    while (this.#idle.first && this.#idle.first.idleSince <= time) {
      void this.evict(this.#idle.first);
    }
  }

  /**
   * Runs a hook that may change the state of every loaded actor. Each is isolated before its next
   * call, and not at once: a call that is running may still hold objects that it has just added.
   */
  async duringHook(run: () => Promise<void>): Promise<void> {
    this.#runningHooks++;
    try {
      await run();
    } finally {
      this.#runningHooks--;
      for (const actor of this.#actors.values()) actor.mayShare = true;
    }
  }

  /**
   * Isolates the actor for its next call, if a hook has run. False if it has to be loaded again,
   * which then gives its caller the cause.
   */
  isReady(actor: Actor): boolean {
    if (actor.loading || !(actor.mayShare || this.#runningHooks > 0)) return true;
    actor.mayShare = false;
    try {
      actor.owner.isolate(actor.instance);
      return true;
    } catch {
      return false;
    }
  }

  async #load(actor: Actor): Promise<void> {
    const { key, stored, owner } = actor;
    // Awaited, so that a slow `teardown()` slows new keys down and instances do not pile up.
    if (this.#actors.size > MAX_CACHED_ACTORS && this.#idle.first) {
      await this.evict(this.#idle.first);
      if (this.#actors.get(key) !== actor) return;
    }
    actor.instance = await this.residents.load(key, {
      afterConstructor(instance) {
        if (stored) owner.install(instance, decodeState(stored));
        else owner.isolate(instance);
      },
      afterHook: (instance) => owner.isolate(instance),
    });
    actor.baseline = await recordOf(actor.instance);
    // An initializer such as `{ id: randomUUID() }` differs from the sample's, and so is saved.
    const reloaded = stored ?? (await this.#initial);
    actor.unsaved = reloaded === null || !sameState(actor.baseline, reloaded);
    actor.loading = undefined;
  }
}
