import { type Allowance, Budget } from '@troupe/shared/log/budget';
import { type Line, levelOf } from './line-to-record.js';

const LINES: Allowance = { linesPerSecond: 2000, bytesPerSecond: 1024 * 1024, burstSeconds: 5 };
const ERRORS: Allowance = { linesPerSecond: 200, bytesPerSecond: 256 * 1024, burstSeconds: 5 };
const CLOSED_MS = 1000;
const SPARED_LINES = 20;

/**
 * Passes lines on until they exceed their budget, then closes for a second. Errors have a second
 * budget to get through on, and the newest lines are passed late, because they may be the last.
 */
export class FloodGate {
  readonly #lines = new Budget(LINES);
  readonly #errors = new Budget(ERRORS);
  #spared: Line[] = [];
  #dropped = 0;
  #reopening: NodeJS.Timeout | undefined;

  constructor(private readonly pass: (line: Line) => void) {}

  offer(line: Line): void {
    const { length } = line.text;
    const admitted =
      (!this.#reopening && this.#lines.admit(length)) ||
      (levelOf(line) === 'error' && this.#errors.admit(length));
    if (admitted) return void this.pass(line);

    this.#reopening ??= setTimeout(() => this.reopen(), CLOSED_MS).unref();
    if (this.#spared.push(line) <= SPARED_LINES) return;
    this.#spared.shift();
    this.#dropped++;
  }

  reopen(): void {
    clearTimeout(this.#reopening);
    this.#reopening = undefined;
    const [oldest] = this.#spared;
    if (oldest && this.#dropped > 0) {
      const text = `Dropped ${this.#dropped} log lines: this replica writes them too fast.`;
      this.pass({ text, time: oldest.time, plainLevel: 'warn' });
    }
    for (const line of this.#spared) this.pass(line);
    this.#spared = [];
    this.#dropped = 0;
  }
}
