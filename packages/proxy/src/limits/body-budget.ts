import { ServeError } from '@troupe/shared/errors/serve-error';
import type { ByteBudget } from './byte-budget.js';

/** About what a `Buffer` takes by itself, so a body sent a byte at a time is not undercounted. */
const MIN_PIECE_BYTES = 256;

export function costOf(piece: Uint8Array): number {
  return Math.max(piece.length, MIN_PIECE_BYTES);
}

/** Bounds the request bodies that one proxy holds, across all protocols. */
export class BodyBudget {
  constructor(
    private readonly budget: ByteBudget,
    private readonly maxBodyBytes: number,
  ) {}

  /**
   * For bytes that have really arrived, never for a size that a client merely claims. `bodyBytes`
   * is the size of the body that they belong to, as far as it is known.
   */
  hold(bytes: number, bodyBytes: number = bytes): ServeError | undefined {
    if (this.budget.take(bytes, bodyBytes)) return undefined;
    const message = 'The proxy is holding too many request bodies. Try again shortly.';
    return new ServeError(503, message, { code: 'overloaded' });
  }

  release(bytes: number): void {
    this.budget.release(bytes);
  }

  checkSize(bodyBytes: number): ServeError | undefined {
    if (bodyBytes <= this.maxBodyBytes) return undefined;
    return new ServeError(413, `The body is over the limit of ${this.maxBodyBytes} bytes.`);
  }
}
