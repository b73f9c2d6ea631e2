import { ServeError } from '@troupe/shared/errors/serve-error';

const MAX_HELD_BYTES = 512 * 1024 * 1024;

/** Bounds the request bodies that one proxy holds, across all protocols. */
export class BodyBudget {
  #freeBytes: number;

  /** One body of the largest size always fits. */
  constructor(private readonly maxBodyBytes: number) {
    this.#freeBytes = Math.max(MAX_HELD_BYTES, maxBodyBytes);
  }

  /** For bytes that have really arrived, never for a size that a client merely claims. */
  hold(bytes: number): ServeError | undefined {
    if (bytes > this.#freeBytes) {
      const message = 'The proxy is holding too many request bodies. Try again shortly.';
      return new ServeError(503, message, { code: 'overloaded' });
    }
    this.#freeBytes -= bytes;
    return undefined;
  }

  release(bytes: number): void {
    this.#freeBytes += bytes;
  }

  checkSize(bodyBytes: number): ServeError | undefined {
    if (bodyBytes <= this.maxBodyBytes) return undefined;
    return new ServeError(413, `The body is over the limit of ${this.maxBodyBytes} bytes.`);
  }
}
