/**
 * The server cuts off a reader that lets too much pile up, and a replica reads nothing while its
 * model runs. So no more than this is ever on its way to one peer.
 */
export const WINDOW_BYTES = 4 * 1024 * 1024;

export interface Piece {
  bytes: Uint8Array;
  frame: number;
  last: boolean;
}

/** The pieces of one channel's frames, kept until the peer has them so that they can go again. */
export class Outbox {
  /** The number of the next piece to send. */
  sequence = 0;
  /** Rises with each rewind, so that the many complaints about one gap cause only one. */
  round = 0;
  /** Of every piece that is kept, sent or not. */
  heldBytes = 0;
  /** The pieces not yet acknowledged. The first of them has the number `#acknowledged`. */
  #pieces: Piece[] = [];
  #acknowledged = 0;
  #bytesOnTheWay = 0;
  #framesAdded = 0;
  #framesSent = 0;
  /** Pieces before this number may have gone twice, so a bounce does not prove them undelivered. */
  #sentOnceFrom = 0;
  #firstBouncedFrame = Number.POSITIVE_INFINITY;

  get hasUnsent(): boolean {
    return this.sequence - this.#acknowledged < this.#pieces.length;
  }

  /** Neither this frame nor any later one can have reached the peer. */
  get firstUndelivered(): number {
    return Math.min(this.#framesSent, this.#firstBouncedFrame);
  }

  add(parts: readonly Uint8Array[], pieceBytes: number): void {
    const frame = this.#framesAdded++;
    for (const [index, part] of parts.entries()) {
      for (let at = 0; at < part.length; at += pieceBytes) {
        const last = index === parts.length - 1 && at + pieceBytes >= part.length;
        const bytes = part.length <= pieceBytes ? part : part.subarray(at, at + pieceBytes);
        this.#pieces.push({ bytes, frame, last });
        this.heldBytes += bytes.length;
      }
    }
  }

  /** Passes on as many pieces as the window has room for. */
  drain(send: (piece: Piece) => void): void {
    while (this.hasUnsent && this.#bytesOnTheWay < WINDOW_BYTES) {
      const piece = this.#pieces[this.sequence - this.#acknowledged] as Piece;
      send(piece);
      this.sequence++;
      this.#bytesOnTheWay += piece.bytes.length;
      if (piece.last) this.#framesSent = Math.max(this.#framesSent, piece.frame + 1);
    }
  }

  /** The peer has the first `claimed` pieces. */
  acknowledge(claimed: number): void {
    const count = Math.min(claimed, this.#acknowledged + this.#pieces.length);
    if (count <= this.#acknowledged) return;
    for (const { bytes } of this.#pieces.splice(0, count - this.#acknowledged)) {
      this.heldBytes -= bytes.length;
      // After a rewind, the peer may turn out to have pieces that are still waiting to go again.
      if (this.#acknowledged++ < this.sequence) this.#bytesOnTheWay -= bytes.length;
    }
    this.sequence = Math.max(this.sequence, count);
  }

  /** The peer saw a gap in what was sent during `round`. */
  rewind(round: number): void {
    if (round !== this.round) return;
    this.round++;
    this.#sentOnceFrom = Math.max(this.#sentOnceFrom, this.sequence);
    this.#firstBouncedFrame = Number.POSITIVE_INFINITY;
    this.sequence = this.#acknowledged;
    this.#bytesOnTheWay = 0;
  }

  /** The pieces that followed a bounced one are past a gap, and the peer uses none of them. */
  bounced(sequence: number): void {
    if (sequence < this.#sentOnceFrom) return;
    const piece = this.#pieces[sequence - this.#acknowledged];
    if (piece) this.#firstBouncedFrame = Math.min(this.#firstBouncedFrame, piece.frame);
  }

  clear(): void {
    this.#pieces = [];
    this.heldBytes = 0;
  }
}
