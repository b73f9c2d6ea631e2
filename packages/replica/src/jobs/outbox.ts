import type { Move } from '@troupe/store/jobs/job-store';

/** The jobs that one call of an actor has submitted, cancelled or finished. They commit with it. */
export class Outbox {
  readonly #moves = new Map<string, Move>();
  #last: Promise<unknown> = Promise.resolve();
  #isOpen = true;

  /** `ownJob` is the id of the job that the call is an attempt at, if it is one. */
  constructor(readonly ownJob: string | undefined) {}

  get isOpen(): boolean {
    return this.#isOpen;
  }

  get(id: string): Move | undefined {
    return this.#moves.get(id);
  }

  withAlias(alias: string): Move | undefined {
    return alias ? [...this.#moves.values()].find(({ entry }) => entry.alias === alias) : undefined;
  }

  /** A second move of one job takes the place of the first, and starts from where that did. */
  put(move: Move): void {
    const earlier = this.#moves.get(move.entry.id);
    this.#moves.set(move.entry.id, earlier ? { ...earlier, entry: move.entry } : move);
  }

  remove(id: string): void {
    this.#moves.delete(id);
  }

  /** Runs `work` after all that came before it. The commit waits for it, awaited or not. */
  inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.#last.then(work);
    this.#last = result.catch(() => {});
    return result;
  }

  async close(): Promise<Move[]> {
    for (let awaited: unknown; awaited !== this.#last; await awaited) awaited = this.#last;
    this.#isOpen = false;
    return [...this.#moves.values()];
  }
}
