/** Averages a count over time, so that a 1 ms call weighs a thousandth of a 1 s call. */
export class DemandMeter {
  count = 0;
  #area = 0;
  #changedAt: number;
  #since: number;

  constructor(now: number) {
    this.#changedAt = this.#since = now;
  }

  add(change: number, now: number): void {
    this.#area += this.count * (now - this.#changedAt);
    this.#changedAt = now;
    this.count += change;
  }

  /** The average since the last time that it was taken. */
  takeAverage(now: number): number {
    this.add(0, now);
    const average = now > this.#since ? this.#area / (now - this.#since) : this.count;
    this.#area = 0;
    this.#since = now;
    return average;
  }
}
