import { ServeError } from '@troupe/shared/errors/serve-error';
import { queueFull } from '@troupe/store/jobs/job-book';
import { succeeded } from '@troupe/store/jobs/job-moves';
import type { Move, MoveOutcome, Unlock } from '@troupe/store/jobs/job-store';
import type { Invocation } from '../calls/invocation.js';
import { StoreTrouble } from '../instances/actor/actor-errors.js';
import type { Checkout, Instances } from '../instances/instances.js';
import type { Attempt } from './attempt.js';
import type { BookAccess } from './book-access.js';
import type { JobDesk } from './job-desk.js';
import { Outbox } from './outbox.js';
import type { RunningAttempts } from './running-attempts.js';

interface Parts {
  instances: Instances;
  desk: JobDesk;
  access: BookAccess;
  attempts: RunningAttempts;
}

/**
 * Checks out an instance for an attempt, for an actor's call, or for both at once. An attempt's
 * method is the job's function, and an actor's commit carries its outbox.
 */
export async function checkOutWithJobs(
  invocation: Invocation,
  attempt: Attempt | undefined,
  isActor: boolean,
  { instances, desk, access, attempts }: Parts,
): Promise<Checkout> {
  if (attempt) labelSpan(invocation, attempt);
  const excuse = (error: unknown): never => {
    if (attempt && error instanceof StoreTrouble) attempt.wasInterrupted = true;
    throw error;
  };
  const inner = await (async () => instances.acquire(invocation))().catch(excuse);
  const outbox = isActor ? new Outbox(attempt?.entry.id) : undefined;
  if (outbox) desk.outboxes.set(invocation, outbox);

  const run = async (job: Attempt): Promise<void> => {
    // While it waited for its turn, the call ahead may have cancelled it.
    if (isActor && !(await attempts.isStillOurs(job).catch(() => false))) {
      job.wasInterrupted = true;
      throw new ServeError(409, 'The job is no longer wanted here.');
    }
    const result = await job.run(inner.instance);
    outbox?.put(succeeded(job.entry, result, Date.now()));
  };
  const commit = async (): Promise<void> => {
    const moves = (await outbox?.close()) ?? [];
    const unlockWithJobs = async (unlock: Unlock): Promise<boolean> =>
      wasApplied(await (await access.open()).apply(moves, unlock), moves);
    await inner.commit?.(moves.length > 0 ? unlockWithJobs : undefined).catch(excuse);
  };
  return {
    instance: inner.instance,
    method: attempt && { handler: () => run(attempt) },
    guard: inner.guard?.bind(inner),
    commit,
    rollBack: inner.rollBack?.bind(inner),
    release: () => {
      outbox?.close().catch(() => {});
      inner.release?.();
    },
  };
}

function wasApplied(outcome: MoveOutcome, moves: readonly Move[]): boolean {
  if (outcome === 'done' || outcome === 'stale') return outcome === 'done';
  if (outcome === 'full') throw queueFull(...moves.filter(({ from }) => from === 'nothing'));
  throw new ServeError(503, 'Another call used the same idempotency key. Nothing was changed.');
}

function labelSpan(invocation: Invocation, { entry, record }: Attempt): void {
  const { span } = invocation;
  if (!span) return;
  span.setAttributes({ 'troupe.job.id': entry.id, 'troupe.job.attempt': record.attempts + 1 });
  // A call's timeout is marked on its caller's span, and an attempt has no caller.
  invocation.onCancel((reason) => {
    if (reason instanceof ServeError) span.end(reason);
  });
}
