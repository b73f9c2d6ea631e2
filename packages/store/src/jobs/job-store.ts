// The store's whole part in jobs: entries that move between ordered lists, under a fence. What an
// entry means, and where it moves next, is decided above this, once for every kind of store.
import type { JobStatus } from '@troupe/protocol/jobs/job';
import type { Claim } from '../store.js';

export interface Entry {
  id: string;
  queue: string;
  /** Entries of one lane are taken one at a time, and lanes take turns. Empty for none. */
  lane: string;
  /** A second name, which no two entries share. Empty for none. */
  alias: string;
  status: JobStatus;
  /** Its place among those of its status: when it is due or, once finished, when it expires. */
  time: number;
  /** The fence. Whoever moves the entry gives it a new one. */
  stamp: string;
  /** The store never reads this. */
  record: Uint8Array;
}

export interface Move {
  /** The entry as it is to be. */
  entry: Entry;
  /** What must be stored now. An `unfinished` move is passed over, not refused, if that fails. */
  from: 'nothing' | 'unfinished' | { stamp: string };
  /** Replaces its value: the input at first, and in the end the result. */
  value?: Uint8Array | undefined;
  /** For a move from `nothing`, the most that its queue may hold. */
  maxQueued?: number | undefined;
  /** Deletes the entry instead. */
  remove?: boolean | undefined;
}

/** An actor's commit, as `Store.unlock` takes it. */
export interface Unlock {
  claim: Claim;
  change?: { value: Uint8Array | undefined } | undefined;
}

/** `stale`: an entry had moved on, or the lock was lost. `taken`: the id or alias is in use. */
export type MoveOutcome = 'done' | 'stale' | 'taken' | 'full';

export interface Valued {
  entry: Entry;
  value: Uint8Array;
}

export interface Taken {
  taken: Valued[];
  /** When the next entry can be taken, if any is waiting. */
  nextAt: number | undefined;
}

export interface QueueCounts extends Record<JobStatus, number> {
  queue: string;
  /** Of the queued ones, those whose time has come. */
  due: number;
  /** Whether any finished entry's time has passed. */
  hasExpired: boolean;
}

export interface Page {
  offset: number;
  limit: number;
  /** Leaves out entries with a later time. */
  until?: number | undefined;
}

/** A `take` stops once it holds this much, so that no reply is huge. */
export const MAX_TAKEN_BYTES = 4 * 2 ** 20;

/** It is as durable as its `Store`, and fails in the same ways. Times are by the wall clock. */
export interface JobStore {
  /**
   * Makes all the moves and the actor's change, or none. The actor's lock is freed either way.
   * A full store refuses new entries and growing state, and lets the rest through.
   */
  move(moves: readonly Move[], now: number, unlock?: Unlock): Promise<MoveOutcome>;
  /** Moves up to `count` due entries to `running`, earliest first, and gives them `stamp`. */
  take(queue: string, count: number, stamp: string, now: number): Promise<Taken>;
  /** Finds an entry by its id or its alias. */
  find(name: string): Promise<Entry | undefined>;
  findWithValue(id: string): Promise<Valued | undefined>;
  /** In order of time. */
  list(queue: string, status: JobStatus, page: Page): Promise<Entry[]>;
  /** For every queue that has an entry. */
  count(now: number): Promise<QueueCounts[]>;
  /**
   * Calls `listener` when a queue gets a new first entry, or when the entry with that id finishes.
   * It is also called when the watch comes into force, since until then news could be missed.
   * That is a hint and no promise, so keep a slow poll too. Returns a function that ends the watch.
   */
  watch(queueOrId: string, listener: () => void): () => void;
}

/** A running entry's stamp names the replica that took it, and tells its claims apart. */
export function stampFor(replicaId: string, claim: number): string {
  return `${replicaId}:${claim}`;
}

export function holderOf({ stamp }: Entry): string {
  return stamp.slice(0, stamp.lastIndexOf(':'));
}

export const ENTRIES_PER_PAGE = 500;

/** A page at a time, so it may miss an entry if earlier ones move meanwhile. */
export async function* entriesOf(
  store: JobStore,
  queue: string,
  status: JobStatus,
): AsyncGenerator<Entry> {
  for (let offset = 0; ; offset += ENTRIES_PER_PAGE) {
    const page = await store.list(queue, status, { offset, limit: ENTRIES_PER_PAGE });
    yield* page;
    if (page.length < ENTRIES_PER_PAGE) return;
  }
}
