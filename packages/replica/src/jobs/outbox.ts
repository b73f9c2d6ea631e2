import { ServeError } from '@troupe/shared/errors/serve-error';
import type { Move } from '@troupe/store/jobs/job-store';

/** They reach the store as one transaction, during which it serves nobody else. */
const MAX_MOVES = 10_000;
const MAX_INPUT_BYTES = 64 * 2 ** 20;

/** The jobs that one call of an actor has submitted, cancelled or finished. They commit with it. */
export class Outbox {
  readonly #moves = new Map<string, Move>();
  readonly #idsByAlias = new Map<string, string>();
  #inputBytes = 0;
  #last: Promise<unknown> = Promise.resolve();
  #lateFailures: unknown[] | undefined;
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
    return alias ? this.#moves.get(this.#idsByAlias.get(alias) ?? '') : undefined;
  }

  /** A second move of one job takes the place of the first, and starts from where that did. */
  put(move: Move): void {
    const { entry, from, value } = move;
    const earlier = this.#moves.get(entry.id);
    if (!earlier && entry.id !== this.ownJob) this.#admit(value?.length ?? 0);
    if (from === 'nothing') this.#idsByAlias.set(entry.alias, entry.id);
    this.#moves.set(entry.id, earlier ? { ...earlier, entry } : move);
  }

  remove(id: string): void {
    this.#moves.delete(id);
  }

  /** Runs `work` after all that came before it. The commit waits for it, awaited or not. */
  inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.#last.then(work);
    this.#last = result.catch((error: unknown) => this.#lateFailures?.push(error));
    return result;
  }

  /** Work that fails after the call has returned can tell it nothing, and so fails the commit. */
  async close(): Promise<Move[]> {
    this.#lateFailures = [];
    for (let awaited: unknown; awaited !== this.#last; await awaited) awaited = this.#last;
    this.#isOpen = false;
    if (this.#lateFailures.length > 0) throw this.#lateFailures[0];
    return [...this.#moves.values()];
  }

  #admit(bytes: number): void {
    if (this.#moves.size >= MAX_MOVES || this.#inputBytes + bytes > MAX_INPUT_BYTES) {
      const message =
        `One call of an actor may submit or cancel ${MAX_MOVES} jobs, with 64 MiB of input. ` +
        'Let a job submit the rest.';
      throw new ServeError(413, message);
    }
    this.#inputBytes += bytes;
  }
}
