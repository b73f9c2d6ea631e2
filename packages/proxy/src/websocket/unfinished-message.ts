import type { ServeError } from '@troupe/shared/errors/serve-error';
import type { Gateway } from '../gateway.js';
import { receiveTimedOut, StallMeter } from '../limits/stalls.js';
import { tooLarge } from './close-codes.js';

/** The limit on sockets bounds what is this small. */
const UNCOUNTED_BYTES = 4096;
/** As for an upload: in each receive timeout a message must grow by this share. */
const MIN_SHARE = 1 / 256;
const CONTROL_HEADER_BYTES = 6;
/** For the headers of a message's fragments, and for pings between them. */
const FRAMING_BYTES = 2 ** 20;

/**
 * What `ws` holds of a message that is still arriving, kept to the body budget and a least pace.
 * It counts whole reads, since a fragment keeps all of the read that it came in.
 */
export class UnfinishedMessage {
  #bytes = 0;
  #heldBytes = 0;
  /** Of the read that `ws` is going through. */
  #spentBytes = 0;
  readonly #meter = new StallMeter();

  constructor(
    private readonly gateway: Gateway,
    private readonly maxItemBytes: number,
  ) {}

  sawControlFrame(payloadBytes: number): void {
    this.#spentBytes += CONTROL_HEADER_BYTES + payloadBytes;
  }

  sawMessage(): void {
    this.#bytes = 0;
    this.#spentBytes = Number.POSITIVE_INFINITY;
    this.#meter.reset();
  }

  /** Call it after `ws` has gone through the read. */
  sawRead(bytes: number): ServeError | undefined {
    if (bytes > this.#spentBytes) this.#bytes += bytes;
    this.#spentBytes = 0;
    const isPadded = this.#bytes > this.maxItemBytes + FRAMING_BYTES;
    return isPadded ? tooLarge(this.maxItemBytes) : undefined;
  }

  sweep(elapsedMs: number): ServeError | undefined {
    this.release();
    const bytes = this.#bytes;
    if (bytes <= UNCOUNTED_BYTES) return undefined;
    const { bodies, limits } = this.gateway;
    const refusal = bodies.hold(bytes);
    if (refusal) return refusal;
    this.#heldBytes = bytes;
    const stalledMs = this.#meter.observe(bytes, elapsedMs, bytes * MIN_SHARE);
    return stalledMs >= limits.receiveTimeoutMs ? receiveTimedOut(bytes) : undefined;
  }

  release(): void {
    if (this.#heldBytes > 0) this.gateway.bodies.release(this.#heldBytes);
    this.#heldBytes = 0;
  }
}
