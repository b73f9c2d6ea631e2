import { ServeError } from '@troupe/shared/errors/serve-error';

/** Tells how long a transfer has stood still, from its position at each sweep. */
export class StallMeter {
  stalledMs = 0;
  #mark = Number.NEGATIVE_INFINITY;

  /** An advance of less than `minStep` since the last one that counted is no advance. */
  observe(position: number, elapsedMs: number, minStep = 1): number {
    if (position - this.#mark >= minStep) {
      this.#mark = position;
      this.stalledMs = 0;
    } else this.stalledMs += elapsedMs;
    return this.stalledMs;
  }

  /** Nothing waits on the client now. */
  reset(): void {
    this.#mark = Number.NEGATIVE_INFINITY;
    this.stalledMs = 0;
  }
}

export function sendTimedOut(stalledMs: number): ServeError {
  const message = `The client took no bytes for ${stalledMs} ms (--send-timeout-ms).`;
  return new ServeError(408, message, { code: 'send_timeout' });
}

export function receiveTimedOut(receivedBytes: number): ServeError {
  const message =
    `The upload stalled or came too slowly, and was given up after ${receivedBytes} bytes ` +
    '(--receive-timeout-ms).';
  return new ServeError(408, message, { code: 'receive_timeout' });
}
