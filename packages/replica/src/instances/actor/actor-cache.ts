import { decodeState } from '@troupe/protocol/codec/actor-state';
import { LinkedQueue } from '@troupe/shared/async/linked-queue';
import type { Residents } from '../residents.js';
import { Actor, recordOf, type StoredState, sameState } from './actor.js';

/** State is durable, so an actor that is evicted early costs only another `setup()`. */
export const MAX_CACHED_ACTORS = 4096;
export const MAX_CACHED_BYTES = 64 * 1024 * 1024;

/** The actors that one replica has loaded. It is only a cache: the store decides what is current. */
export class ActorCache {
  readonly #actors = new Map<string, Actor>();
  /** Those that no call is using, the longest idle first. */
  readonly #idle = new LinkedQueue<Actor>();
  #bytes = 0;
  /** What the initializer gives with no key. `null` if that cannot be encoded. */
  readonly #initial: Promise<StoredState | null>;

  constructor(
    private readonly residents: Residents,
    sample: object,
  ) {
    this.#initial = (async () => recordOf(sample))().catch(() => null);
  }

  /** The key's actor, made anew unless it has seen exactly `stored`. It may still be `loading`. */
  checkOut(key: string, stored: StoredState): Actor {
    const known = this.#actors.get(key);
    if (known && sameState(known.stored, stored)) {
      known.queue?.remove(known);
      return known;
    }
    if (known) void this.evict(known);
    // A copy, because the store's answer may be a view that pins a much larger buffer.
    const actor = new Actor(key, stored && new Uint8Array(stored));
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

  async #load(actor: Actor): Promise<void> {
    const { key, stored } = actor;
    // Awaited, so that a slow `teardown()` slows new keys down and instances do not pile up.
    if (this.#actors.size > MAX_CACHED_ACTORS && this.#idle.first) {
      await this.evict(this.#idle.first);
      if (this.#actors.get(key) !== actor) return;
    }
    actor.instance = await this.residents.load(key, (instance) => {
      if (stored) Object.assign(instance, { state: decodeState(stored) });
    });
    actor.baseline = await recordOf(actor.instance);
    // An initializer such as `{ id: randomUUID() }` differs from the sample's, and so is saved.
    const reloaded = stored ?? (await this.#initial);
    actor.unsaved = reloaded === null || !sameState(actor.baseline, reloaded);
    actor.loading = undefined;
  }
}
