import { MAX_TIMEOUT_MS } from '@troupe/protocol/call/messages';

/** Deadlines closer together than this are checked in one pass. */
const RESOLUTION_MS = 5;

/** One timer for the deadlines of many calls. Asking for a later time than is set costs nothing. */
export class Alarm {
  #at = Number.POSITIVE_INFINITY;
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly ring: () => void) {}

  /** `time` is by `performance.now()`. */
  ringBy(time: number): void {
    if (time >= this.#at - RESOLUTION_MS) return;
    this.#at = time;
    clearTimeout(this.#timer);
    const delayMs = Math.min(MAX_TIMEOUT_MS, Math.max(RESOLUTION_MS, time - performance.now() + 1));
    // The alarm rings only after the next poll for input. If this process was blocked, replies
    // that arrived in time are then read before their calls could be failed.
    this.#timer = setTimeout(() => setImmediate(this.#fire), delayMs).unref();
  }

  readonly #fire = (): void => {
    this.#at = Number.POSITIVE_INFINITY;
    this.ring();
  };
}
