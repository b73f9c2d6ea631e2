import { clampTtl } from '../lock-time.js';

/** As the file holds it. Troupe 0.1 reads and writes only the first three. */
export type Lock = [token: string, wallTime: number, ttlMs: number, monotonicTime?: number];

/** Unlike `performance.now()`, this clock is the same for every process of the machine. */
function monotonicNow(): number {
  return Number(process.hrtime.bigint() / 1_000_000n);
}

export function newLock(token: string, ttlMs: number): Lock {
  return [token, Date.now(), clampTtl(ttlMs), monotonicNow()];
}

export function isLive([, wallTime, ttlMs, monotonicTime]: Lock): boolean {
  // The distance counts both ways, so that a clock set back cannot make a lock last for hours.
  if (monotonicTime === undefined) return Math.abs(Date.now() - wallTime) < ttlMs;
  // The monotonic clock restarts with the machine, so a lock from its future has a dead holder.
  const ageMs = monotonicNow() - monotonicTime;
  return ageMs >= 0 && ageMs < ttlMs;
}
