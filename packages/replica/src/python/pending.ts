import type { WorkScope } from '../calls/work-scope.js';

/** A request that the worker has yet to answer. Times are by `performance.now()`. */
export interface Pending {
  readonly sentAt: number;
  /** Work that has no deadline gets `sentAt`: like JavaScript, it may block for a health timeout. */
  readonly deadline: number;
  /** When it was cancelled, or was first seen to keep a cancelled request waiting. */
  suspectSince: number | undefined;
  /** The worker has said that this is the `def` that it is running. */
  blocking: boolean;
}

export function deadlineOf(scope: WorkScope, now: number): number {
  const latest = (scope.batchOf ?? [scope]).reduce(
    (time, each) => Math.max(time, each.stepDeadline(now)),
    now,
  );
  return Number.isFinite(latest) ? latest : Math.max(now, scope.loadDeadline ?? now);
}

/**
 * When the oldest request that still has time was sent. Whatever fell due after that may only be
 * waiting for it, since one long computation can hold up all of Python.
 */
export function busySince(requests: Iterable<Pending>, now: number): number {
  for (const { sentAt, deadline } of requests) if (deadline > now) return sentAt;
  return Number.POSITIVE_INFINITY;
}

/** The rule for a blocked event loop: stuck means past every deadline, and a health timeout too. */
export function isStuck(requests: readonly Pending[], now: number, timeoutMs: number): boolean {
  const excusedFrom = busySince(requests, now);
  return requests.some(({ deadline, suspectSince, blocking }) => {
    const due = Math.max(deadline, suspectSince ?? Number.POSITIVE_INFINITY);
    return due < now - timeoutMs && (blocking || due < excusedFrom);
  });
}
