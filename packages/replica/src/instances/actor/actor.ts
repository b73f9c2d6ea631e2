import { decodeState, encodeState } from '@troupe/protocol/codec/actor-state';
import type { LinkedQueue, Queueable } from '@troupe/shared/async/linked-queue';
import { messageOf } from '@troupe/shared/errors/thrown';
import type { StateOwner } from './state-owner.js';

/** A record as the store holds it, or `undefined` for no state. */
export type StoredState = Uint8Array | undefined;

export function sameState(a: StoredState, b: StoredState): boolean {
  return a === b || (a !== undefined && b !== undefined && Buffer.compare(a, b) === 0);
}

/** Encodes the instance's `state` as it is now. */
export function recordOf(instance: object): StoredState | Promise<StoredState> {
  const { state } = instance as { state?: unknown };
  try {
    return state === undefined ? undefined : encodeState(state);
  } catch (error) {
    throw new TypeError(`The actor's state cannot be saved: ${messageOf(error)}`);
  }
}

/** One key's instance, and how its `state` stands to the store. */
export class Actor implements Queueable<Actor> {
  queue: LinkedQueue<Actor> | undefined = undefined;
  ahead: Actor | undefined = undefined;
  behind: Actor | undefined = undefined;
  /** Settles when `instance` is ready for calls. Undefined from then on. */
  loading: Promise<void> | undefined = undefined;
  instance!: { state?: unknown };
  /** The state as of the last commit, or of the load. It is not `stored` if `setup()` has changed it. */
  baseline: StoredState = undefined;
  /** Loading the key again would not give `baseline`, so even a call that only reads commits it. */
  unsaved = false;
  /** A hook has run since the last call, and may have put shared objects into `state`. */
  mayShare = false;
  idleSince = 0;
  /** What it counts for in the cache. */
  bytes = 0;

  constructor(
    readonly key: string,
    /** What the store held when this instance last saw it. */
    public stored: StoredState,
    readonly owner: StateOwner,
  ) {}

  committed(record: StoredState): void {
    this.stored = this.baseline = record;
    this.unsaved = false;
  }

  /** Puts `state` back to `record`. If it has not changed since, it keeps the same objects. */
  restore(record: StoredState): void {
    // Even a state with the same values may now be made of objects that other keys can reach.
    if (this.#isStill(record)) this.owner.isolate(this.instance);
    else this.owner.install(this.instance, record && decodeState(record));
  }

  #isStill(earlier: StoredState): boolean {
    try {
      const record = recordOf(this.instance);
      if (!(record instanceof Promise)) return sameState(record, earlier);
      record.catch(() => {});
      return false;
    } catch {
      return false;
    }
  }
}
