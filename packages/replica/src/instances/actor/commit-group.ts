import { deferred } from '@troupe/shared/async/deferred';
import type { Unlocker } from '../instances.js';
import type { StoredState } from './actor.js';

export interface Change {
  value: StoredState;
}

/** How one trip to the store ended. The names are those of the commit metric's outcomes. */
export type Verdict =
  | { outcome: 'committed' | 'fenced'; cause?: undefined }
  | { outcome: 'refused' | 'unavailable' | 'unknown'; cause: unknown };

/** Calls that have run one after another, and share one trip to the store. */
export class CommitGroup {
  /** The state that the last of them left, if any of them changed it. */
  change: Change | undefined = undefined;
  /** Only for a call that has a group to itself. */
  unlockWith: Unlocker | undefined = undefined;
  readonly #verdict = deferred<Verdict>();

  /** Never rejects. */
  get verdict(): Promise<Verdict> {
    return this.#verdict.promise;
  }

  settle(verdict: Verdict): void {
    this.#verdict.resolve(verdict);
  }
}
