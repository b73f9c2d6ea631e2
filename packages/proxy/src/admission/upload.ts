import type { ServeError } from '@troupe/shared/errors/serve-error';
import { costOf } from '../limits/body-budget.js';
import { MAX_UPLOAD_MS } from '../limits/client-limits.js';
import { receiveTimedOut, StallMeter } from '../limits/stalls.js';
import type { Admission } from './admission.js';

/** In each receive timeout an upload must advance by this share: a trickle cannot keep it alive. */
const MIN_SHARE = 1 / 256;

/** A request's body while it arrives, held to the size limit, the budget and a least pace. */
export class Upload {
  receivedBytes = 0;
  readonly pieces: Uint8Array[] = [];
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
    this.receivedBytes += piece.length;
    this.pieces.push(piece);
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
}
