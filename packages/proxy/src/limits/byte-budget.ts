const KIB = 1024;
const MIB = 1024 * KIB;

/** A count of held bytes with a limit, and room above the limit that only small things may use. */
export class ByteBudget {
  #heldBytes = 0;

  constructor(private readonly limitBytes: number) {}

  /**
   * Takes `bytes` that are part of something of `wholeBytes`, if they fit. An empty budget takes
   * any amount, so that nothing is too large to get its turn.
   */
  take(bytes: number, wholeBytes: number): boolean {
    const ceiling = this.limitBytes + headroomFor(wholeBytes);
    if (this.#heldBytes > 0 && this.#heldBytes + bytes > ceiling) return false;
    this.#heldBytes += bytes;
    return true;
  }

  release(bytes: number): void {
    this.#heldBytes -= bytes;
  }
}

/** A few large bodies can fill a budget, and ordinary requests must go on meanwhile. */
function headroomFor(wholeBytes: number): number {
  if (wholeBytes <= 64 * KIB) return 32 * MIB;
  return wholeBytes <= MIB ? 16 * MIB : 0;
}
