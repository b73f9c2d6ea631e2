import type { ServeError } from '@troupe/shared/errors/serve-error';
import { costOf } from '../limits/body-budget.js';
import { MAX_UPLOAD_MS } from '../limits/client-limits.js';
import { receiveTimedOut, StallMeter } from '../limits/stalls.js';
import type { Admission } from './admission.js';

/** In each receive timeout an upload must advance by this share: a trickle cannot keep it alive. */
const MIN_SHARE = 1 / 256;
/**
 * A body this large is gathered into one buffer. Thousands of pieces would leave holes in the
 * allocator's heap that stay resident, and that no large reply can reuse.
 */
const GATHER_FROM_BYTES = 4 * 2 ** 20;
/** Not before this share has come, so that a mere claim allocates nothing. */
const GATHER_AT_SHARE = 1 / 16;

/** A request's body while it arrives, held to the size limit, the budget and a least pace. */
export class Upload {
  receivedBytes = 0;
  /** The body, once all of it has arrived. */
  pieces: Uint8Array[] = [];
  #gathered: Buffer | undefined = undefined;
  /** Made at the first sweep, which most uploads never see. */
  #meter: StallMeter | undefined = undefined;
  #ageMs = 0;

  constructor(
    private readonly admission: Admission,
    /** 0 if the client has not said. */
    public declaredBytes: number,
  ) {}

  /** Keeps the piece, or says why not. */
  add(piece: Uint8Array): ServeError | undefined {
    const { admission } = this;
    const refusal =
      admission.gateway.bodies.checkSize(this.receivedBytes + piece.length) ??
      admission.hold(costOf(piece), this.declaredBytes);
    if (refusal) return refusal;
    if (this.#gathered) this.#gathered.set(piece, this.receivedBytes);
    else this.pieces.push(piece);
    this.receivedBytes += piece.length;
    if (this.declaredBytes >= GATHER_FROM_BYTES && !this.#gathered) this.#gatherIfDue();
    return undefined;
  }

  /** Called at each sweep. Gives an error once the client has taken too long. */
  checkPace(elapsedMs: number): ServeError | undefined {
    const { receivedBytes, declaredBytes } = this;
    const minStep = Math.max(1, (declaredBytes || receivedBytes) * MIN_SHARE);
    this.#meter ??= new StallMeter();
    this.#ageMs += elapsedMs;
    const stalledMs = this.#meter.observe(receivedBytes, elapsedMs, minStep);
    const isLate =
      stalledMs >= this.admission.gateway.limits.receiveTimeoutMs || this.#ageMs > MAX_UPLOAD_MS;
    return isLate ? receiveTimedOut(receivedBytes) : undefined;
  }

  #gatherIfDue(): void {
    if (this.receivedBytes < this.declaredBytes * GATHER_AT_SHARE) return;
    // Not `Buffer.concat`, which would fill the rest with zeros and so make all of it resident.
    const gathered = Buffer.allocUnsafeSlow(this.declaredBytes);
    let at = 0;
    for (const piece of this.pieces) {
      gathered.set(piece, at);
      at += piece.length;
    }
    this.#gathered = gathered;
    this.pieces = [gathered];
  }
}

/** Copies only if there is more than one piece. */
export function joinPieces(pieces: readonly Uint8Array[]): Buffer {
  const [first] = pieces;
  return pieces.length === 1 && Buffer.isBuffer(first) ? first : Buffer.concat(pieces);
}
