import type { FromReplica } from '@troupe/protocol/agent/messages';
import { REPLICA_REPORT_PERIOD_MS } from '@troupe/protocol/agent/messages';

/**
 * Judges whether a silent replica is stuck. Blocked is not dead: it is stuck only once it has been
 * silent for its health timeout, and no call that it holds could still be answered in time.
 */
export class Liveness {
  silentMs = 0;
  #busyUntil = 0;

  heard(message: FromReplica): void {
    this.silentMs = 0;
    if (message.type === 'busy' || message.type === 'vitals') {
      this.#busyUntil = performance.now() + message.busyForMs;
    }
  }

  /** Call it every `REPLICA_REPORT_PERIOD_MS`. Returns whether the replica is stuck. */
  tick(healthCheckTimeoutMs: number): boolean {
    // Counted and not timed, so that a stall of the agent's own is not held against the replica.
    this.silentMs += REPLICA_REPORT_PERIOD_MS;
    const limitMs = healthCheckTimeoutMs + 2 * REPLICA_REPORT_PERIOD_MS;
    return this.silentMs > limitMs && performance.now() > this.#busyUntil;
  }
}
