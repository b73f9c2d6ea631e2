import { setTimeout as sleep } from 'node:timers/promises';
import { finishesWithin } from '@troupe/shared/async/deferred';
import { messageOf } from '@troupe/shared/errors/thrown';
import type { CallServer } from '../calls/call-server.js';
import type { Instances } from '../instances/instances.js';
import type { ReplicaHost } from './replica-host.js';

const FAILURES_TO_REPLACE = 3;
const HANG_CHECK_MS = 500;
/** Hung calls keep their bodies, and a proxy counts those against its own budget. */
const MAX_HUNG_BODY_BYTES = 128 * 2 ** 20;

export interface Verdict {
  reason: 'stuck' | 'unhealthy';
  message: string;
}

/**
 * Watches the replica from within until it drains, and resolves with the cause if it must be
 * replaced. A blocked event loop cannot be seen from here: the agent judges that.
 */
export function watchHealth(
  host: ReplicaHost,
  instances: Instances,
  server: CallServer,
): Promise<Verdict | undefined> {
  return Promise.race([keepChecking(host, instances, server), watchForHangs(host, server)]);
}

async function keepChecking(
  host: ReplicaHost,
  instances: Instances,
  server: CallServer,
): Promise<Verdict | undefined> {
  for (let failures = 0; !server.draining; await sleep(host.spec.healthCheckPeriodMs)) {
    const message = await runCheck(host, instances);
    failures = message === undefined ? 0 : failures + 1;
    if (message === undefined) continue;
    host.log.warn(`Health check failed (${failures} of ${FAILURES_TO_REPLACE}): ${message}`);
    if (failures >= FAILURES_TO_REPLACE) return { reason: 'unhealthy', message };
  }
  return undefined;
}

async function watchForHangs(host: ReplicaHost, server: CallServer): Promise<Verdict | undefined> {
  // A hang must be seen twice: work that has just blocked the loop looks hung until it gets a turn.
  for (let seenBefore = false; !server.draining; await sleep(HANG_CHECK_MS)) {
    const message = findHang(host, server);
    if (message !== undefined && seenBefore) return { reason: 'stuck', message };
    seenBefore = message !== undefined;
  }
  return undefined;
}

async function runCheck(host: ReplicaHost, instances: Instances): Promise<string | undefined> {
  const timeoutMs = host.spec.healthCheckTimeoutMs;
  const beganAt = performance.now();
  try {
    const check = instances.checkHealth();
    // The wait is made of ten timers. A handler that blocks the loop then uses up one of them, and
    // the check still gets the rest of its time.
    const steps = 10;
    for (let step = 0; step < steps; ) {
      if (await finishesWithin(check, timeoutMs / steps)) return undefined;
      // The check may be waiting its turn in Python, behind a computation that still has time.
      if (busySince(host) >= beganAt) step++;
    }
    return `checkHealth() took more than ${timeoutMs} ms`;
  } catch (error) {
    return `checkHealth() threw: ${messageOf(error)}`;
  }
}

/**
 * Work is hung once it is a health timeout past its callers' deadlines. It matters when it holds
 * what other calls need: a batch function, a key's instance, a job's place, or much of the slots or the memory.
 */
function findHang(host: ReplicaHost, server: CallServer): string | undefined {
  const { spec, batchHost, python } = host;
  if (python?.isStuck) return 'Python is stuck in a call, long past its deadline';
  const overdueBy = Math.min(performance.now() - spec.healthCheckTimeoutMs, busySince(host));
  for (const { method, scopes, beganAt } of batchHost.running) {
    const hasTime = scopes.some((scope) => scope.stepDeadline(beganAt) >= overdueBy);
    if (scopes.length === 0 || hasTime) continue;
    return `A batch of ${method} is hung, long past its callers' deadlines`;
  }
  const hung = server.invocations.filter((call) => call.cancellation && call.deadline < overdueBy);
  const blocksOthers =
    hung.some(({ session }) => !session.takesSlots) ||
    hung.length >= spec.maxOngoingRequests / 2 ||
    (hung.length > 0 && (spec.actor ?? spec.multiplex) !== undefined) ||
    hung.reduce((sum, { query }) => sum + query.body.length, 0) > MAX_HUNG_BODY_BYTES;
  return blocksOthers ? `${hung.length} calls are hung, long past their deadlines` : undefined;
}

function busySince({ python }: ReplicaHost): number {
  return python?.busySince ?? Number.POSITIVE_INFINITY;
}
