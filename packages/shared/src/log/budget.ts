export interface Allowance {
  linesPerSecond: number;
  bytesPerSecond: number;
  /** How many seconds' worth may be saved up, and spent at once. */
  burstSeconds: number;
}

/** A token bucket for lines and one for bytes. Both are counted in seconds of allowance. */
export class Budget {
  #lineSeconds: number;
  #byteSeconds: number;
  #refilledAt = performance.now();

  constructor(private readonly allowance: Allowance) {
    this.#lineSeconds = this.#byteSeconds = allowance.burstSeconds;
  }

  spend(lines: number, bytes: number): void {
    this.#refill();
    this.#lineSeconds -= lines / this.allowance.linesPerSecond;
    this.#byteSeconds -= bytes / this.allowance.bytesPerSecond;
  }

  /** Spends on one line, unless the budget is already overdrawn. */
  admit(bytes: number): boolean {
    if (this.debtMs() > 0) return false;
    this.spend(1, bytes);
    return true;
  }

  /** How long until what was overspent has been earned. */
  debtMs(): number {
    this.#refill();
    return Math.max(0, -this.#lineSeconds, -this.#byteSeconds) * 1000;
  }

  #refill(): void {
    const now = performance.now();
    const earned = (now - this.#refilledAt) / 1000;
    this.#refilledAt = now;
    this.#lineSeconds = Math.min(this.allowance.burstSeconds, this.#lineSeconds + earned);
    this.#byteSeconds = Math.min(this.allowance.burstSeconds, this.#byteSeconds + earned);
  }
}
