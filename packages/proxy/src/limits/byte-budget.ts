const KIB = 1024;
const MIB = 1024 * KIB;

/** A count of held bytes with a limit, and room above the limit that only small things may use. */
export class ByteBudget {
  #heldBytes = 0;

  constructor(
    readonly limitBytes: number,
    /** A larger budget, which this one shares with others. */
    private readonly parent?: ByteBudget,
  ) {}

  /**
   * Takes `bytes` that are part of something of `wholeBytes`, if they fit. An empty budget takes
   * any amount, so that nothing is too large to get its turn.
   */
  take(bytes: number, wholeBytes: number): boolean {
    if (this.#heldBytes > 0 && !this.#fits(bytes - headroomFor(wholeBytes))) return false;
    this.#add(bytes);
    return true;
  }

  release(bytes: number): void {
    this.#add(-bytes);
  }

  #fits(bytes: number): boolean {
    const { parent } = this;
    return this.#heldBytes + bytes <= this.limitBytes && (!parent || parent.#fits(bytes));
  }

  #add(bytes: number): void {
    this.#heldBytes += bytes;
    if (this.parent) this.parent.#add(bytes);
  }
}

/** A few large bodies can fill a budget, and ordinary requests must go on meanwhile. */
function headroomFor(wholeBytes: number): number {
  if (wholeBytes <= 64 * KIB) return 32 * MIB;
  return wholeBytes <= MIB ? 16 * MIB : 0;
}
