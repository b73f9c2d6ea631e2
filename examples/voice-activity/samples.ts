/**
 * One channel of sound, from -1 to 1. A `Float32Array` is one. The others work out only the stretch
 * that is asked for, so that a long recording never blocks the event loop or fills the memory.
 */
export interface Samples {
  readonly length: number;
  /** Both bounds must be within the sound. */
  slice(start?: number, end?: number): Float32Array;
}

export function lazySamples(
  length: number,
  compute: (start: number, end: number) => Float32Array,
): Samples {
  return { length, slice: (start = 0, end = length) => compute(start, end) };
}
