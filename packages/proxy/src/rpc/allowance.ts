import { ServeError } from '@troupe/shared/errors/serve-error';

const MIN_ALLOWANCE_BYTES = 256 * 2 ** 20;
const ALLOWANCE_PER_BODY_BYTE = 4;
/** About what a list, an object or a short string takes on the heap. */
const VALUE_BYTES = 64;

/**
 * The memory that one request may take once decoded. The body limit alone does not bound it: two
 * bytes on the wire can stand for an object, and the proxy's heap is shared by every client.
 */
export class Allowance {
  #leftBytes: number;

  constructor(maxBodyBytes: number) {
    this.#leftBytes = Math.max(MIN_ALLOWANCE_BYTES, maxBodyBytes * ALLOWANCE_PER_BODY_BYTE);
  }

  spendBytes(count: number): void {
    this.#leftBytes -= count;
    if (this.#leftBytes >= 0) return;
    throw new ServeError(
      413,
      'The request holds too many values. Send fewer at a time, or raise --max-body-bytes.',
    );
  }

  spendValues(count: number): void {
    this.spendBytes(count * VALUE_BYTES);
  }
}
