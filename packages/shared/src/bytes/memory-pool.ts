import { ServeError } from '../errors/serve-error.js';

/** Bodies up to this size have a pool of their own, so that large ones cannot hold them up. */
export const SMALL_BODY_BYTES = 2 ** 20;
const MAX_WAIT_MS = 30_000;

/** The call or request for which memory is reserved. */
export interface Holder {
  /** Aborted when nobody waits for the answer any more. */
  readonly signal: AbortSignal;
  /** Calls `release` when the work has really ended, or at once if it already has. */
  onEnd(release: () => void): void;
  /** For a holder with a budget of its own: told of bytes as they are made. A throw stops the work. */
  grew?(bytes: number): void;
}

export interface Reservation {
  /** Replaces the estimate with the bytes that are really held. 0 gives all of them back. */
  resize(bytes: number): void;
}

/**
 * Bounds the memory that one step, such as decompressing, holds for the requests of a process.
 *
 * A request reserves the most that it may need before it starts, and resizes that when it knows.
 * So it never waits half done, and requests cannot deadlock. They enter in order while the pool is
 * under its limit, which the last one in may overshoot: no request is too large to get its turn.
 */
export class MemoryPool {
  #heldBytes = 0;
  readonly #waiting = new Set<() => void>();

  constructor(
    private readonly limitBytes: number,
    private readonly maxWaitMs = MAX_WAIT_MS,
  ) {}

  /** Gives a promise only if it has to wait. That rejects with a 503, or when `holder` aborts. */
  reserve(bytes: number, holder: Holder): Reservation | Promise<Reservation> {
    if (this.#heldBytes < this.limitBytes) return this.#grant(bytes, holder);
    const { signal } = holder;
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const leaveQueue = (): void => {
        this.#waiting.delete(enter);
        clearTimeout(timer);
        signal.removeEventListener('abort', giveUp);
      };
      const enter = (): void => {
        leaveQueue();
        resolve(this.#grant(bytes, holder));
      };
      const giveUp = (): void => {
        leaveQueue();
        reject(signal.aborted ? signal.reason : overloaded());
      };
      const timer = setTimeout(giveUp, this.maxWaitMs);
      signal.addEventListener('abort', giveUp);
      this.#waiting.add(enter);
    });
  }

  #grant(estimate: number, holder: Holder): Reservation {
    let reserved = estimate;
    let hasEnded = false;
    this.#heldBytes += reserved;
    const resize = (bytes: number): void => {
      if (hasEnded) return;
      this.#heldBytes += bytes - reserved;
      reserved = bytes;
      for (const enter of this.#waiting) {
        if (this.#heldBytes >= this.limitBytes) break;
        enter();
      }
    };
    holder.onEnd(() => {
      resize(0);
      hasEnded = true;
    });
    return { resize };
  }
}

function overloaded(): ServeError {
  const message = 'Too many large request bodies are in memory. Try again shortly.';
  return new ServeError(503, message, { code: 'overloaded' });
}
