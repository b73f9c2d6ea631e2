import { messageOf } from '@troupe/shared/errors/thrown';
import type { RootDatabase } from 'lmdb';
import type { Fault } from '../fault.js';
import { StoreUnavailable } from '../store.js';

interface Change {
  /** May run again after a commit has failed. If it throws, it must have changed nothing. */
  apply(): unknown;
  resolve(result: unknown): void;
  reject(error: StoreUnavailable): void;
}

/** Commits changes in order. Those that are waiting share one flush, but never a failure. */
export class LmdbCommits {
  readonly #waiting: Change[] = [];
  #draining: Promise<void> | undefined;

  constructor(
    private readonly root: RootDatabase,
    private readonly path: string,
    private readonly fault: Fault,
  ) {}

  add<Result>(apply: () => Result): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ apply, resolve, reject });
      this.#draining ??= this.#drain();
    });
  }

  /** Settles when every change so far has its outcome. */
  async drained(): Promise<void> {
    await this.#draining;
  }

  async #drain(): Promise<void> {
    while (this.#waiting.length > 0) await this.#commit(() => this.#waiting.splice(0));
    this.#draining = undefined;
  }

  /** `take` is called once the transaction has begun, so that late arrivals get into it too. */
  async #commit(take: () => Change[]): Promise<void> {
    let changes: Change[] | undefined;
    try {
      const answers = await this.root.transaction(() => {
        changes = take();
        return changes.map((change) => this.#apply(change));
      });
      this.fault.succeeded();
      for (const answer of answers) answer();
    } catch (error) {
      await this.#recover(changes ?? take(), await causeOf(error));
    }
  }

  /** Gives the function that tells the caller, which has to wait for the commit. */
  #apply({ apply, resolve, reject }: Change): () => void {
    try {
      const result = apply();
      return () => resolve(result);
    } catch (error) {
      return () => reject(new StoreUnavailable(this.#cannotWrite(error), false));
    }
  }

  /** The disk may lack room for just one large value, so each half gets another try. */
  async #recover(changes: Change[], cause: unknown): Promise<void> {
    if (changes.length > 1) {
      const middle = changes.length >> 1;
      await this.#commit(() => changes.slice(0, middle));
      await this.#commit(() => changes.slice(middle));
      return;
    }
    const message = `${this.#cannotWrite(cause)} Is its disk full?`;
    this.fault.failed(message);
    changes[0]?.reject(new StoreUnavailable(message, true));
  }

  #cannotWrite(cause: unknown): string {
    return `Cannot write to ${this.path}: ${messageOf(cause)}.`;
  }
}

/** lmdb gives the cause of a failed commit as a second promise, which must not go unhandled. */
async function causeOf(error: unknown): Promise<unknown> {
  const { commitError } = error as { commitError?: Promise<never> };
  return (await commitError?.catch((reason: unknown) => reason)) ?? error;
}
