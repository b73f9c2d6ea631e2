import type { Logger } from '@troupe/shared/log/logger';

/**
 * A store that is nearly full refuses one change and takes the next. A fault outlasts its last
 * sighting by this long, so that status can show it and the log does not flap.
 */
const LINGER_MS = 2000;

/** Why a store refuses changes, if it does. The log gets a line when that starts and ends. */
export class Fault {
  #cause: string | undefined;
  #seenAt = 0;

  constructor(
    private readonly storeName: string,
    private readonly log: Logger | undefined,
  ) {}

  get cause(): string | undefined {
    return this.#cause;
  }

  failed(cause: string): void {
    if (this.#cause === undefined) this.log?.error(cause);
    this.#cause = cause;
    this.#seenAt = performance.now();
  }

  succeeded(): void {
    if (this.#cause === undefined || performance.now() - this.#seenAt < LINGER_MS) return;
    this.#cause = undefined;
    this.log?.info(`${this.storeName} takes writes again.`);
  }
}
