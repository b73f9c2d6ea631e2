import { ServeError } from '@troupe/shared/errors/serve-error';

/** Also keeps the connection from looking idle to a load balancer. */
const PING_PERIOD_MS = 20_000;
/** A socket that is not being read shows that its client has left only when a write fails. */
const PAUSED_PING_PERIOD_MS = 1000;
const SILENCE_MS = 50_000;

/** Says when to ping a client, and when to give it up. It runs on the port's sweeps. */
export class Heartbeat {
  #silentMs = 0;
  #unpingedMs = 0;

  heard(): void {
    this.#silentMs = 0;
  }

  /** While a socket is paused, a pong would wait behind the messages that are not read. */
  sweep(elapsedMs: number, isPaused: boolean): 'ping' | 'dead' | undefined {
    this.#silentMs = isPaused ? 0 : this.#silentMs + elapsedMs;
    this.#unpingedMs += elapsedMs;
    if (this.#silentMs >= SILENCE_MS) return 'dead';
    if (this.#unpingedMs < (isPaused ? PAUSED_PING_PERIOD_MS : PING_PERIOD_MS)) return undefined;
    this.#unpingedMs = 0;
    return 'ping';
  }
}

export function wentSilent(): ServeError {
  return new ServeError(408, `The client answered no ping for ${SILENCE_MS} ms.`);
}
