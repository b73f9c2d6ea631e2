import { setTimeout as sleep } from 'node:timers/promises';
import type { DeploymentSpec } from '@troupe/protocol/control/application';
import { awaitedUntil, type DrainedCall, drainLimitMs } from '@troupe/protocol/control/drain-limit';
import type { Routers } from '@troupe/router/routers';
import type { CallServer } from '../calls/call-server.js';

const CHECK_PERIOD_MS = 10;

/**
 * Waits until a draining replica's calls have ended, or have had their time: first those that it
 * serves, then those that it made. If the spec sets a limit, the agent ends the wait instead.
 */
export async function waitForCalls(
  server: CallServer,
  routers: Routers,
  spec: DeploymentSpec,
): Promise<void> {
  const beganAt = performance.now();
  const hasLimit = drainLimitMs(spec) !== undefined;
  const latestOf = (calls: readonly DrainedCall[]): number =>
    calls.reduce((latest, call) => Math.max(latest, awaitedUntil(call, beganAt)), 0);
  const mayWait = (until: number): boolean => hasLimit || performance.now() < until;

  while (server.invocations.length > 0 && mayWait(latestOf(server.invocations))) {
    await sleep(CHECK_PERIOD_MS);
  }
  // Calls made from here on earn no more time, or a timer that polls would hold the drain for ever.
  const madeUntil = latestOf(routers.calls);
  while (routers.calls.length > 0 && mayWait(madeUntil)) await sleep(CHECK_PERIOD_MS);
}
