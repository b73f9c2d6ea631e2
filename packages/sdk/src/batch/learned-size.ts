/** Batches aim at this share of the target, which leaves room for noise. */
const AIM = 0.85;
const MOST_GROWTH = 2;
const LEAST_GROWTH = 1.1;
/**
 * A size that overran is tried again after a pause, since the model may only have been cold or the
 * machine busy. Each try that overruns too makes the pause longer.
 */
const FIRST_PAUSE_BATCHES = 4;
const PAUSE_GROWTH = 4;
const LONGEST_PAUSE_BATCHES = 256;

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
  /** The last size that took too long, until a batch as large has run in time. */
  #overrun: { size: number; pauseBatches: number; batchesSince: number } | undefined;

  constructor(targetMs: number, maxSize: number) {
    this.#targetMs = targetMs;
    this.#maxSize = maxSize;
  }

  record({ size, inputCount, durationMs }: BatchTiming): void {
    if (size === 0) return;
    const headroom = (this.#targetMs * AIM) / durationMs;
    if (durationMs > this.#targetMs) {
      this.#shrink(size, headroom);
      return;
    }
    if (this.#overrun && size >= this.#overrun.size) this.#overrun = undefined;
    if (this.#overrun) this.#overrun.batchesSince++;
    if (headroom > 1) this.#grow(size, inputCount, headroom);
  }

  #shrink(size: number, headroom: number): void {
    this.limit = Math.max(1, Math.min(this.limit, Math.floor(size * headroom)));
    let pauseBatches = this.#overrun?.pauseBatches ?? FIRST_PAUSE_BATCHES;
    // Overruns in a row are one slow spell, and no new try.
    if (this.#overrun?.batchesSince) {
      pauseBatches = Math.min(pauseBatches * PAUSE_GROWTH, LONGEST_PAUSE_BATCHES);
    }
    this.#overrun = { size, pauseBatches, batchesSince: 0 };
  }

  #grow(size: number, inputCount: number, headroom: number): void {
    // The root keeps this step within the aim even where cost grows with the square of size.
    const predicted = Math.floor(size * Math.min(MOST_GROWTH, Math.sqrt(headroom)));
    // Where most of the cost is fixed, as in 70 ms + 1 ms each, only trying shows that more fit.
    const smallestStep = Math.ceil(Math.max(size + size / inputCount, size * LEAST_GROWTH));
    const next = Math.max(predicted, smallestStep);
    const overrun = this.#overrun;
    if (overrun && next >= overrun.size && overrun.batchesSince < overrun.pauseBatches) return;
    this.limit = Math.min(this.#maxSize, Math.max(this.limit, next));
  }
}
