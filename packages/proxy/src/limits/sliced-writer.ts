/** A socket tells of a write only when all of it has gone, so this is the step of its progress. */
export const SLICE_BYTES = 256 * 1024;

export interface Outlet {
  /** Calls `done` when the bytes have left the process, in order. `isLast` ends a chunk. */
  write(slice: Uint8Array, done: (error?: Error | null) => void, isLast: boolean): void;
  /** All of one chunk has left. */
  sent(chunk: Uint8Array): void;
  /** `write`, or the last step, threw. */
  failed(thrown: unknown): void;
}

/** Writes chunks a slice at a time, so that a slow reader can be told from one that has stopped. */
export class SlicedWriter {
  sentBytes = 0;
  /** Handed to the outlet, and not yet gone. */
  pendingBytes = 0;
  #chunks: Uint8Array[] = [];
  /** How much of the first of `#chunks` has been handed over. */
  #offset = 0;
  #pending: { length: number; completes: Uint8Array | undefined }[] = [];
  #lastStep: (() => void) | undefined;

  constructor(private readonly outlet: Outlet) {}

  write(chunk: Uint8Array): void {
    const isNext = this.#chunks.length === 0 && this.pendingBytes + chunk.length <= SLICE_BYTES;
    if (!isNext) {
      this.#chunks.push(chunk);
      this.#pump();
      return;
    }
    // Most chunks of a stream are tokens, for which queueing and slicing would be much of the work.
    try {
      this.#handOver(chunk, chunk);
    } catch (thrown) {
      this.#fail(thrown);
    }
  }

  /** Runs `lastStep` once every chunk has been handed to the outlet. */
  finish(lastStep: () => void): void {
    this.#lastStep = lastStep;
    this.#pump();
  }

  /** Lets go of all that is unsent. */
  stop(): void {
    this.#chunks = [];
    this.#pending = [];
    this.#lastStep = undefined;
  }

  #pump(): void {
    try {
      while (this.#chunks.length > 0 && this.pendingBytes < SLICE_BYTES) this.#writeSlice();
      if (this.#chunks.length > 0) return;
      const lastStep = this.#lastStep;
      this.#lastStep = undefined;
      lastStep?.();
    } catch (thrown) {
      this.#fail(thrown);
    }
  }

  #fail(thrown: unknown): void {
    this.stop();
    this.outlet.failed(thrown);
  }

  #writeSlice(): void {
    const chunk = this.#chunks[0] as Uint8Array;
    const slice = chunk.subarray(this.#offset, this.#offset + SLICE_BYTES);
    const isLast = this.#offset + slice.length === chunk.length;
    this.#offset = isLast ? 0 : this.#offset + slice.length;
    this.#handOver(slice, isLast ? this.#chunks.shift() : undefined);
  }

  #handOver(slice: Uint8Array, completes: Uint8Array | undefined): void {
    this.#pending.push({ length: slice.length, completes });
    this.pendingBytes += slice.length;
    this.outlet.write(slice, this.#written, completes !== undefined);
  }

  readonly #written = (error?: Error | null): void => {
    // After an error the connection closes, and its owner cleans up.
    if (error) this.stop();
    const slice = this.#pending.shift();
    if (!slice) return;
    this.pendingBytes -= slice.length;
    this.sentBytes += slice.length;
    if (slice.completes) this.outlet.sent(slice.completes);
    if (this.#chunks.length > 0) this.#pump();
  };
}
