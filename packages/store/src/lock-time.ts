/** A year. Redis refuses an expiry that is not a whole number, and JSON has no `Infinity`. */
const LONGEST_LOCK_MS = 365 * 24 * 60 * 60 * 1000;

/** The nearest time to live that every store can keep. `NaN` gives the shortest. */
export function clampTtl(ttlMs: number): number {
  return ttlMs > 1 ? Math.min(Math.ceil(ttlMs), LONGEST_LOCK_MS) : 1;
}
