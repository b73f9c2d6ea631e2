import { ServeError } from '@troupe/shared/errors/serve-error';
import type { Scope } from '../scope.js';

/** One input on its way through a batch, and the promise that its caller holds. */
export class Item<Input> {
  readonly outcome: Promise<unknown>;
  readonly arrivedAt: number = performance.now();
  /** Set once the item has its one outcome. Any later one is ignored. */
  settled = false;
  #resolve!: (output: unknown) => void;
  #reject!: (error: unknown) => void;

  constructor(
    readonly input: Input,
    readonly size: number,
    /** The `this` of the batch function. */
    readonly receiver: unknown,
    /** Undefined outside a replica, as in a unit test. */
    readonly scope: Scope | undefined,
  ) {
    this.outcome = new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
    });
  }

  succeed(output: unknown): void {
    this.settled = true;
    this.#resolve(output);
  }

  fail(error: unknown): void {
    this.settled = true;
    this.#reject(error);
  }

  /** Fails the item if nobody waits for it any more. Tells whether it still needs running. */
  confirmWanted(): boolean {
    if (this.scope?.cancellation) this.fail(this.scope.cancellation);
    else if (this.scope?.expired) {
      this.fail(new ServeError(504, 'The deadline passed while the request waited for a batch.'));
    }
    return !this.settled;
  }
}

export function totalSize(items: readonly Item<unknown>[]): number {
  return items.reduce((sum, item) => sum + item.size, 0);
}
