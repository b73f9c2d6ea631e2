import { setTimeout as sleep } from 'node:timers/promises';
import { finishesWithin } from '@troupe/shared/async/deferred';
import { messageOf } from '@troupe/shared/errors/thrown';
import type { CallServer } from '../calls/call-server.js';
import type { InstanceHost, Instances } from '../instances/instances.js';

const FAILURES_TO_REPLACE = 3;

/**
 * Checks the replica from within until it drains, and resolves with the cause if it must be
 * replaced. A blocked event loop is not seen from here: that is the agent's to judge.
 */
export async function watchHealth(
  host: InstanceHost,
  instances: Instances,
  server: CallServer,
): Promise<string | undefined> {
  let failures = 0;
  while (!server.draining) {
    const problem = findHungCalls(host, server) ?? (await runCheck(host, instances));
    failures = problem === undefined ? 0 : failures + 1;
    if (problem !== undefined) {
      host.log.warn(`Health check failed (${failures} of ${FAILURES_TO_REPLACE}): ${problem}`);
    }
    if (failures >= FAILURES_TO_REPLACE) return problem;
    await sleep(host.spec.healthCheckPeriodMs);
  }
  return undefined;
}

async function runCheck({ spec }: InstanceHost, instances: Instances): Promise<string | undefined> {
  const timeoutMs = spec.healthCheckTimeoutMs;
  try {
    const check = instances.checkHealth();
    // In steps, so that a handler that blocks the loop uses up one step and not all of the time.
    const steps = 10;
    for (let step = 0; step < steps; step++) {
      if (await finishesWithin(check, timeoutMs / steps)) return undefined;
    }
    return `checkHealth() took more than ${timeoutMs} ms`;
  } catch (error) {
    return `checkHealth() threw: ${messageOf(error)}`;
  }
}

/** A call holds its slot until it really ends, so those that never do would leave none. */
function findHungCalls({ spec }: InstanceHost, server: CallServer): string | undefined {
  const overdueBy = performance.now() - spec.healthCheckTimeoutMs;
  const hung = server.invocations.filter((call) => call.cancellation && call.deadline < overdueBy);
  const blocksOthers =
    hung.length >= spec.maxOngoingRequests / 2 || (spec.actor && hung.length > 0);
  return blocksOthers ? `${hung.length} calls are hung, long past their deadlines` : undefined;
}
