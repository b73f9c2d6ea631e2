/** Batches aim at this share of the target, which leaves room for noise. */
const AIM = 0.85;
const MOST_GROWTH = 2;
const PROBE_GROWTH = 1.1;
/** After so many batches, a size that overran may be tried again: the machine may have been busy. */
const OVERRUN_MEMORY_BATCHES = 100;

export interface BatchTiming {
  size: number;
  inputCount: number;
  durationMs: number;
}

/**
 * Finds the largest batch that runs within a target, from the timings of real batches. It starts
 * at one input and assumes no formula, so it follows a model whose cost changes as it runs.
 */
export class LearnedSize {
  /** The most units that the next batch should hold. */
  limit = 1;
  readonly #targetMs: number;
  readonly #maxSize: number;
  #overrunSize = Number.POSITIVE_INFINITY;
  #batchesSinceOverrun = 0;

  constructor(targetMs: number, maxSize: number) {
    this.#targetMs = targetMs;
    this.#maxSize = maxSize;
  }

  record({ size, inputCount, durationMs }: BatchTiming): void {
    if (size === 0) return;
    if (++this.#batchesSinceOverrun > OVERRUN_MEMORY_BATCHES) {
      this.#overrunSize = Number.POSITIVE_INFINITY;
    }
    const headroom = (this.#targetMs * AIM) / durationMs;
    if (durationMs > this.#targetMs) {
      this.#overrunSize = size;
      this.#batchesSinceOverrun = 0;
      this.limit = Math.max(1, Math.min(this.limit, Math.floor(size * headroom)));
    } else if (headroom > 1) {
      if (size >= this.#overrunSize) this.#overrunSize = Number.POSITIVE_INFINITY;
      const grown = this.#grow(size, inputCount, headroom);
      this.limit = Math.min(this.#maxSize, Math.max(this.limit, grown));
    }
  }

  #grow(size: number, inputCount: number, headroom: number): number {
    // The root keeps this step within the aim even where cost grows with the square of size.
    const safe = Math.floor(size * Math.min(MOST_GROWTH, Math.sqrt(headroom)));
    // Where most of the cost is fixed, as in 70 ms + 1 ms each, only trying shows that more fit.
    const probe = Math.ceil(Math.max(size + size / inputCount, size * PROBE_GROWTH));
    return probe < this.#overrunSize ? Math.max(safe, probe) : safe;
  }
}
