import type { Call } from './call.js';

export interface Candidate<Input> {
  calls: Call<Input>[];
  /** Waiting longer would add nothing to it. */
  full: boolean;
}

/** The calls that wait for a batch, oldest first. A cancelled one leaves at once. */
export class CallQueue<Input> {
  /** Each call, with the function that stops watching for its cancellation. */
  readonly #waiting = new Map<Call<Input>, (() => void) | undefined>();
  readonly #onCancelled: () => void;

  constructor(onCancelled: () => void) {
    this.#onCancelled = onCancelled;
  }

  get oldest(): Call<Input> | undefined {
    return this.#waiting.keys().next().value;
  }

  add(call: Call<Input>): void {
    const stopWatching = call.scope?.onCancel((reason) => {
      this.#waiting.delete(call);
      call.fail(reason);
      this.#onCancelled();
    });
    this.#waiting.set(call, stopWatching);
  }

  remove(call: Call<Input>): void {
    this.#waiting.get(call)?.();
    this.#waiting.delete(call);
  }

  /**
   * The oldest calls that fit in `limit` units, which stay queued; unwanted ones are dropped on the
   * way. A small call never overtakes a large one, which could otherwise wait for ever. The oldest
   * is taken whatever its size, since a learned limit may be below it.
   */
  candidate(limit: number): Candidate<Input> {
    const calls: Call<Input>[] = [];
    let size = 0;
    for (const call of this.#waiting.keys()) {
      if (!call.confirmWanted()) {
        this.remove(call);
        continue;
      }
      const [first] = calls;
      // Instances that share one batched function must not get each other's model.
      if (first && call.receiver !== first.receiver) continue;
      if (first && size + call.size > limit) return { calls, full: true };
      calls.push(call);
      size += call.size;
    }
    return { calls, full: size >= limit };
  }
}
