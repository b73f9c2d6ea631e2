// The two steps by which an agent that is stopping gets rid of its replicas.
import { setTimeout as sleep } from 'node:timers/promises';
import { finishesWithin } from '@troupe/shared/async/deferred';
import type { Membership } from '@troupe/transport/membership';
import type { Supervisor } from './supervisor.js';

const HANDOVER_CHECK_MS = 50;
/** Long enough for a standby controller to take over, and then to move the replicas. */
const CONTROLLER_PATIENCE_MS = 8000;

/** Waits while the controller moves the replicas to other nodes, unless there is no controller. */
export async function waitForHandover(
  live: () => Supervisor[],
  membership: Pick<Membership, 'connected'>,
  patientUntil: number,
): Promise<void> {
  let lastInTouch = performance.now();
  while (live().length > 0 && performance.now() < patientUntil) {
    if (membership.connected) lastInTouch = performance.now();
    else if (performance.now() - lastInTouch > CONTROLLER_PATIENCE_MS) return;
    await sleep(HANDOVER_CHECK_MS);
  }
}

/**
 * Drains one depth at a time, since a caller's last calls need the replicas that it calls. After
 * `patientUntil`, each depth gets only a short drain.
 */
export async function drainCallersFirst(
  live: () => Supervisor[],
  patientUntil: number,
): Promise<void> {
  while (live().length > 0) {
    const depth = Math.min(...live().map(({ order }) => order.spec.depth));
    const callers = live().filter(({ order }) => order.spec.depth === depth);
    for (const replica of callers) replica.stop();
    const exited = Promise.all(callers.map((replica) => replica.exited));
    if (await finishesWithin(exited, Math.max(0, patientUntil - performance.now()))) continue;
    for (const replica of callers) replica.hurry("its agent's --handover-timeout-ms ran out");
    await exited;
  }
}
