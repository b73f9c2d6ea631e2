import { ServeError } from '@troupe/shared/errors/serve-error';
import type { Item } from './item.js';

/** The request behind one input of a batch. */
export interface BatchTask {
  /** Its own `x-request-id`. */
  readonly requestId: string;
  /** Aborts when its client leaves or its deadline passes. */
  readonly signal: AbortSignal;
  /**
   * Fails this request alone, at once, as a `ServeError` would. Its output is then ignored.
   * It does not throw: the result is typed as nothing so that it can stand in for any output.
   */
  // With a plain `never`, TypeScript would take the statements after a call for dead code.
  discard<Nothing extends never = never>(
    status: number,
    message: string,
    options?: { code?: string; details?: unknown },
  ): Nothing;
}

/** An item as one run of the batch function sees it. */
export class Task implements BatchTask {
  readonly requestId: string;
  readonly #item: Item<unknown>;
  readonly #run: { readonly ended: boolean };
  #signal: AbortSignal | undefined;

  constructor(item: Item<unknown>, run: { readonly ended: boolean }) {
    this.requestId = item.scope?.requestId ?? '';
    this.#item = item;
    this.#run = run;
  }

  /** A getter, because a signal is costly to make and most batch functions read none. */
  get signal(): AbortSignal {
    this.#signal ??= this.#item.scope?.context.signal ?? new AbortController().signal;
    return this.#signal;
  }

  readonly discard: BatchTask['discard'] = (status, message, options) => {
    // Work left over from a run that threw must not fail a request that is being rerun.
    if (!this.#run.ended) this.#item.fail(new ServeError(status, message, options));
    return undefined as never;
  };
}
