import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { TrackedRead } from '@troupe/store/tracking/tracker';
import { sameState } from '../instances/actor/actor.js';

/** How often a key is read if its store will not tell of changes. */
const POLL_PERIOD_MS = 50;
/** New watchers cause at most one read in this time, so a crowd of them shares a few. */
const GATHER_MS = 25;
/** Each watcher decodes a copy of its own. Calls get a turn after this much of that. */
const SLICE_MS = 5;

/** One state of a key. The same bytes twice in a row are one version. */
export interface Version {
  readonly number: number;
  readonly record: Uint8Array | undefined;
}

export interface Reader {
  /** The number of the last version that it took, or 0. */
  readonly seen: number;
  take(version: Version): void;
}

/**
 * One key's committed state, for all its watchers in this process. Reads never overlap, so versions
 * cannot go backwards. Only the latest is kept, and the store is asked only while a reader waits.
 */
export class KeyFeed {
  /** How many watchers use it, whether or not they are waiting. */
  watchers = 0;
  #latest: Version = { number: 0, record: undefined };
  readonly #waiting = new Set<Reader>();
  /** New readers. A notice may be on its way, so only a read that begins later shows the present. */
  readonly #arriving = new Set<Reader>();
  #isStale = true;
  #isBusy = false;
  #lastReadAt = Number.NEGATIVE_INFINITY;
  #poll: NodeJS.Timeout | undefined;

  /** `read` gives `undefined`, after a pause, if the store could not be read. */
  constructor(private readonly read: () => Promise<TrackedRead | undefined>) {}

  /** Gives the reader one version that it has not seen, as soon as there is one. */
  request(reader: Reader): void {
    const isCurrent = !this.#isStale && !this.#isBusy;
    if (reader.seen === 0) this.#arriving.add(reader);
    else if (isCurrent && reader.seen < this.#latest.number) reader.take(this.#latest);
    else this.#waiting.add(reader);
    void this.#catchUp();
  }

  withdraw(reader: Reader): void {
    this.#arriving.delete(reader);
    this.#waiting.delete(reader);
  }

  markStale(): void {
    this.#isStale = true;
    void this.#catchUp();
  }

  async #catchUp(): Promise<void> {
    if (this.#isBusy) return;
    this.#isBusy = true;
    while (this.#arriving.size > 0 || (this.#isStale && this.#waiting.size > 0)) {
      const gatherMs = this.#lastReadAt + GATHER_MS - performance.now();
      if (!this.#isStale && gatherMs > 0) await sleep(gatherMs);
      for (const reader of this.#arriving) this.#waiting.add(reader);
      this.#arriving.clear();
      if (this.#waiting.size > 0 && (await this.#refresh())) {
        let sliceEnd = performance.now() + SLICE_MS;
        // No pause follows this loop, so a reader that asks meanwhile is always met by it.
        for (const reader of this.#waiting) {
          if (reader.seen === this.#latest.number) continue;
          this.#waiting.delete(reader);
          reader.take(this.#latest);
          if (performance.now() < sliceEnd) continue;
          await nextTurn();
          sliceEnd = performance.now() + SLICE_MS;
        }
      }
    }
    this.#isBusy = false;
  }

  async #refresh(): Promise<boolean> {
    clearTimeout(this.#poll);
    this.#lastReadAt = performance.now();
    // Before the read, because the notice of a later change may overtake its answer.
    this.#isStale = false;
    const answer = await this.read();
    if (!answer) {
      this.#isStale = true;
      return false;
    }
    const { number, record } = this.#latest;
    if (number === 0 || !sameState(record, answer.value)) {
      this.#latest = { number: number + 1, record: answer.value };
    }
    if (!answer.isTracked) this.#poll = setTimeout(() => this.markStale(), POLL_PERIOD_MS);
    return true;
  }
}
