import type { ClientLimits } from './client-limits.js';

const MIN_PERIOD_MS = 10;
const MAX_PERIOD_MS = 250;
const SWEEPS_PER_TIMEOUT = 4;

/**
 * Starts the one timer that serves the send and receive timeouts of a whole port. Each sweep counts
 * as one period however late it comes, so that clients are not blamed for the proxy's own pauses.
 */
export function startSweeping(
  { sendTimeoutMs, receiveTimeoutMs }: ClientLimits,
  sweep: (elapsedMs: number) => void,
): NodeJS.Timeout {
  const wantedMs = Math.floor(Math.min(sendTimeoutMs, receiveTimeoutMs) / SWEEPS_PER_TIMEOUT);
  const periodMs = Math.max(MIN_PERIOD_MS, Math.min(MAX_PERIOD_MS, wantedMs));
  return setInterval(sweep, periodMs, periodMs).unref();
}
