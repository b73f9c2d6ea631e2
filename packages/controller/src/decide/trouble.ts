import type { Replica, Trouble } from './world.js';

/** A new release is given up, and a deployment's calls fail at once, after this many failures. */
export const MAX_ATTEMPTS = 3;
const FIRST_BACKOFF_MS = 200;
const MAX_START_BACKOFF_MS = 30_000;
/** A replica that crashed after starting may only have met one bad request, so it returns soon. */
const MAX_CRASH_BACKOFF_MS = 2000;
/** A replica that served for this long did not die of the same thing as the one before. */
const SETTLED_MS = 10_000;

function backoffMs(failures: number, maxMs: number): number {
  return failures < 1 ? 0 : Math.min(maxMs, FIRST_BACKOFF_MS * 2 ** (failures - 1));
}

export function afterFailure(before: Trouble | undefined, replica: Replica, now: number): Trouble {
  const { readyAt, agentId, report } = replica;
  const started = report.exitReason !== 'start_failed';
  const early = now - (readyAt ?? now) < SETTLED_MS;
  const failedStarts = started ? 0 : (before?.failedStarts ?? 0) + 1;
  const earlyExits = early ? (before?.earlyExits ?? 0) + Number(started) : 0;
  const waitMs = started
    ? backoffMs(earlyExits - 1, MAX_CRASH_BACKOFF_MS)
    : backoffMs(failedStarts, MAX_START_BACKOFF_MS);
  const message = `${report.id} ${started ? 'failed' : 'could not start'}: ${report.message}`;
  return { failedStarts, earlyExits, message, agentId, retryAt: now + waitMs };
}
