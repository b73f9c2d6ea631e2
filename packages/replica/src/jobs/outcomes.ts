import { setTimeout as sleep } from 'node:timers/promises';
import type { Move } from '@troupe/store/jobs/job-store';
import type { BookAccess } from './book-access.js';

export const STORE_RETRY_MS = 250;

/** The moves that end this replica's claims, on their way to the store. */
export class Outcomes {
  readonly unsaved = new Map<Move, Promise<void>>();
  #overdue = 0;

  constructor(
    private readonly access: BookAccess,
    private readonly onCaughtUp: () => void,
  ) {}

  /** The store has refused one. More attempts would only pile up more results in memory. */
  get isBehind(): boolean {
    return this.#overdue > 0;
  }

  /** Keeps trying through an outage of the store. The fence makes a repeat harmless. */
  save(move: Move): void {
    this.unsaved.set(move, this.#keepTrying(move));
  }

  async saved(): Promise<void> {
    await Promise.all(this.unsaved.values());
  }

  async #keepTrying(move: Move): Promise<void> {
    const tryOnce = (): Promise<unknown> =>
      this.access.use((book) => book.apply([move])).catch(() => false);
    if (!(await tryOnce())) {
      this.#overdue++;
      do await sleep(STORE_RETRY_MS);
      while (!(await tryOnce()));
      if (--this.#overdue === 0) this.onCaughtUp();
    }
    this.unsaved.delete(move);
  }
}
