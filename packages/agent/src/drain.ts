import { SHORT_DRAIN_MS } from '@troupe/protocol/control/drain-limit';
import type { ReplicaProcess } from './replica-process.js';

/** Time for a replica to fail its calls and send its last metrics, before it is killed. */
const CUT_SHORT_MS = 1000;

/**
 * The agent's side of a replica's drain. With no limit set, the replica decides how long its calls
 * may take, and the agent bounds only what comes after them, or a drain that cannot wait.
 */
export class Drain {
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly replica: Pick<ReplicaProcess, 'send' | 'kill'>,
    limitMs: number | undefined,
    private readonly warn: (message: string) => void,
  ) {
    replica.send({ type: 'drain' });
    if (limitMs === undefined) return;
    this.#endAfter(limitMs, `still draining after gracefulShutdownTimeoutMs (${limitMs})`);
  }

  /** Whether a timer will end the replica, whatever it does. */
  get isBounded(): boolean {
    return this.#timer !== undefined;
  }

  /** Stops waiting for the calls' deadlines. `since` completes the words "20 s after". */
  hurry(since: string): void {
    this.#endAfter(SHORT_DRAIN_MS, `still draining ${SHORT_DRAIN_MS / 1000} s after ${since}`);
  }

  tearDownBegan(): void {
    this.#endAfter(SHORT_DRAIN_MS, `teardown() took more than ${SHORT_DRAIN_MS / 1000} s`);
  }

  /** The replica has exited. */
  close(): void {
    clearTimeout(this.#timer);
  }

  /** The first bound stands: it is the user's own, or ends no later than any that follows. */
  #endAfter(delayMs: number, cause: string): void {
    this.#timer ??= setTimeout(() => {
      this.warn(`Killed: ${cause}`);
      this.replica.send({ type: 'cut', cause });
      this.#timer = setTimeout(() => this.replica.kill(), CUT_SHORT_MS);
    }, delayMs);
  }
}
