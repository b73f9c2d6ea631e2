import { scopeStorage } from '../src/scope.js';

/** The replica's side of one request, as far as a batch can see it. */
export class Caller {
  cancellation: Error | undefined;
  expired = false;
  signalReads = 0;
  readonly listeners = new Set<(reason: Error) => void>();
  readonly #controller = new AbortController();
  readonly batchHost = {
    whenSettled: (callback) => setImmediate(callback),
    runBatch: async (_batched, _members, _size, work) => scopeStorage.run(undefined as any, work),
  };

  constructor(readonly requestId: string) {}

  get context() {
    this.signalReads++;
    return { signal: this.#controller.signal };
  }

  onCancel(listener) {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  cancel() {
    this.cancellation = new Error(`${this.requestId} was cancelled`);
    this.#controller.abort(this.cancellation);
    for (const listener of [...this.listeners]) listener(this.cancellation);
    this.listeners.clear();
  }

  run<Result>(work: () => Result): Result {
    return scopeStorage.run(this as any, work);
  }
}

/** Each promise's value, or its error's status, or else its error's message. */
export function outcomes(promises: Promise<unknown>[]) {
  return Promise.all(promises.map((each) => each.catch((error) => error.status ?? error.message)));
}

export function gate() {
  let open!: () => void;
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}
