import { ServeError } from '@troupe/shared/errors/serve-error';
import type { Unlocker } from '../instances.js';
import { type Change, CommitGroup, type Verdict } from './commit-group.js';
import { type KeyLock, mayHaveApplied } from './key-lock.js';

const COMMITTED: Verdict = { outcome: 'committed' };
const FENCED: Verdict = { outcome: 'fenced' };

export interface CommitOwner {
  /** False if no call is to come after those that have been added. */
  keepsLock(): boolean;
  /** Called before the group's calls hear of it. */
  settled(group: CommitGroup, verdict: Verdict): void;
}

/**
 * The commits under one lock. One is on its way at a time, and the calls that end meanwhile share
 * the next. Each call builds on those before it, so once a commit has failed, all later ones do.
 */
export class CommitQueue {
  /** What the calls after a failed commit are told. Nothing of theirs was sent. */
  failure: Verdict | undefined = undefined;
  #sent: CommitGroup | undefined;
  #next: CommitGroup | undefined;

  constructor(
    private readonly lock: KeyLock,
    private readonly owner: CommitOwner,
  ) {}

  /** The verdict on the latest call, while there is none yet. */
  get pending(): Promise<Verdict> | undefined {
    return (this.#next ?? this.#sent)?.verdict;
  }

  /** A call that changes nothing is added too: its answer holds only if the lock still stands. */
  add(change?: Change, unlockWith?: Unlocker): Promise<Verdict> {
    if (this.failure) return Promise.resolve(this.failure);
    this.#next ??= new CommitGroup();
    const group = this.#next;
    if (change) group.change = change;
    group.unlockWith = unlockWith;
    if (!this.#sent) void this.#sendAll();
    return group.verdict;
  }

  async #sendAll(): Promise<void> {
    for (let group = this.#next; group; group = this.#next) {
      this.#next = undefined;
      this.#sent = group;
      const verdict = this.failure ?? (await this.#send(group));
      if (verdict.outcome === 'unknown') this.failure = { ...verdict, outcome: 'unavailable' };
      else if (verdict !== COMMITTED) this.failure = verdict;
      this.#sent = undefined;
      this.owner.settled(group, verdict);
      group.settle(verdict);
    }
  }

  async #send({ change, unlockWith }: CommitGroup): Promise<Verdict> {
    const { lock } = this;
    try {
      const held = await (this.owner.keepsLock()
        ? lock.save(change)
        : lock.free(change, unlockWith));
      return held ? COMMITTED : FENCED;
    } catch (cause) {
      if (cause instanceof ServeError) return { outcome: 'refused', cause };
      const isUnknown = (change ?? unlockWith) !== undefined && mayHaveApplied(cause);
      return { outcome: isUnknown ? 'unknown' : 'unavailable', cause };
    }
  }
}
