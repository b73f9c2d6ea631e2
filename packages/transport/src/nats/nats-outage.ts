import type { Logger } from '@troupe/shared/log/logger';
import { describeFailure, type Failure } from './nats-failure.js';

/** Moving to another server takes far less. After this, waiting calls are better told at once. */
const GRACE_MS = 1500;
const TICK_MS = 100;
/** A tick that takes longer shows that this process was blocked. */
const ON_TIME_MS = 300;

/**
 * One spell without a connection. It counts only the time in which this process could have
 * reconnected: a replica that wakes from a long computation must still have its whole grace.
 */
export class Outage {
  /** Never 0, which means that a transport is up. */
  elapsedMs = 1;
  #lastTickAt = performance.now();
  readonly #logged = new Set<string>();
  readonly #timer = setInterval(() => this.#tick(), TICK_MS).unref();

  constructor(
    /** The latest. */
    public failure: Failure,
    private readonly onGraceOver: () => void,
    private readonly log: Logger,
  ) {}

  get isPastGrace(): boolean {
    return this.elapsedMs >= GRACE_MS;
  }

  get fault(): string | undefined {
    const lasting = this.failure.refused || this.isPastGrace;
    return lasting ? describeFailure(this.failure) : undefined;
  }

  end(): void {
    clearInterval(this.#timer);
  }

  #tick(): void {
    const now = performance.now();
    const sinceLastMs = now - this.#lastTickAt;
    this.#lastTickAt = now;
    const wasInGrace = !this.isPastGrace;
    if (sinceLastMs <= ON_TIME_MS) this.elapsedMs += sinceLastMs;
    if (wasInGrace && this.isPastGrace) this.onGraceOver();

    const { fault } = this;
    if (fault === undefined || this.#logged.has(fault)) return;
    this.#logged.add(fault);
    this.log.error(fault);
  }
}
