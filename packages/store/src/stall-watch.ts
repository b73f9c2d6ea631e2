const TICK_MS = 250;
/** The slowest transfer that still counts as healthy: about 1 MiB a second. */
const SLOWEST_BYTES_PER_MS = 1024;

/**
 * Notices a connection that owes answers and gives none. It counts ticks, not time: if user code
 * blocks this process for a minute, the answer may have come long ago and be waiting in the socket.
 */
export class StallWatch {
  #owed = 0;
  #owedBytes = 0;
  #silentMs = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly limitMs: number,
    private readonly stalled: () => void,
  ) {}

  asked(bytes: number): void {
    if (this.#owed++ === 0) this.#silentMs = 0;
    this.#owedBytes += bytes;
    this.#timer ??= setInterval(() => this.#tick(), TICK_MS).unref();
  }

  /** Call once for each `asked`, with the same size, whatever the outcome. */
  settled(bytes: number): void {
    this.#owed--;
    this.#owedBytes -= bytes;
    this.heard();
  }

  /** Part of an answer has come. */
  heard(): void {
    this.#silentMs = 0;
  }

  #tick(): void {
    this.#silentMs += TICK_MS;
    if (this.#owed > 0 && this.#silentMs <= this.limitMs + this.#owedBytes / SLOWEST_BYTES_PER_MS) {
      return;
    }
    clearInterval(this.#timer);
    this.#timer = undefined;
    if (this.#owed > 0) this.stalled();
  }
}
