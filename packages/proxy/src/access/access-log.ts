import { type Allowance, Budget } from '@troupe/shared/log/budget';
import { byStatus } from '@troupe/shared/log/fair-log';
import type { Logger } from '@troupe/shared/log/logger';
import type { LogRecord } from '@troupe/shared/log/record';
import { writeToStandardOutput } from '@troupe/shared/log/standard-output';
import { UnsentLog } from '@troupe/shared/log/unsent-log';
import { type Access, accessRecord, type Handling, isFailure } from './access-record.js';
import { LineBatch } from './line-batch.js';

export type AccessLogMode = 'off' | 'errors' | 'all';

/** A record's size is bounded, so only their number is. */
const FAILURES: Allowance = { linesPerSecond: 20, bytesPerSecond: 1, burstSeconds: 25 };
const OTHERS: Allowance = { linesPerSecond: 500, bytesPerSecond: 1, burstSeconds: 10 };
const UNSENT_BYTES = 4 << 20;
const NOTICE_PERIOD_MS = 1000;
/** Each has a budget of its own, so that a flood of 503s hides no 504. */
const USUAL_FAILURES = [500, 502, 503, 504];

/**
 * A proxy's record of requests. The controller gets those that fit a budget. Standard output gets
 * the same under `errors`, and every one under `all`.
 */
export class AccessLog {
  readonly unsent = new UnsentLog(UNSENT_BYTES, byStatus);
  readonly #budgets = new Map<number | string, Budget>();
  readonly #lines = new LineBatch(writeToStandardOutput);
  /** By status, since the last notice. */
  readonly #leftOut = new Map<number, number>();
  #notice: NodeJS.Timeout | undefined;

  constructor(
    private readonly mode: AccessLogMode,
    private readonly proxy: string,
    private readonly log: Logger,
  ) {}

  /** Ask first, so that a request which leaves no record pays for none. */
  wants(status: number, handling: Handling): boolean {
    return this.mode === 'all' || (this.mode === 'errors' && isFailure(status, handling));
  }

  add(access: Access, handling: Handling): void {
    const isKept = this.#budgetFor(access.status, handling).admit(0);
    if (!isKept) this.#leaveOut(access.status);
    if (!isKept && this.mode !== 'all') return;
    const record = accessRecord(access, handling, this.proxy);
    if (isKept) this.unsent.add(record);
    if (this.mode === 'all') this.#lines.add(`${JSON.stringify(record)}\n`);
    else this.#warn(record);
  }

  /** Writes what is being held back. */
  flush(): void {
    this.#lines.flush();
    clearTimeout(this.#notice);
    this.#notice = undefined;
    if (this.#leftOut.size === 0) return;
    const omitted = [...this.#leftOut.values()].reduce((sum, count) => sum + count);
    const counts = [...this.#leftOut].map(([status, count]) => `${count} of status ${status}`);
    this.#leftOut.clear();
    const rest = this.mode === 'all' ? " The proxy's standard output has them." : '';
    const message = `Left out ${omitted} access records: ${counts.join(', ')}.${rest}`;
    const { proxy } = this;
    const record: LogRecord = { time: Date.now(), level: 'warn', message, proxy, omitted };
    this.unsent.add(record);
    if (this.mode !== 'all') this.#warn(record);
  }

  #budgetFor(status: number, handling: Handling): Budget {
    const failed = isFailure(status, handling);
    let kind: number | string = failed ? 'other failures' : 'no failure';
    if (USUAL_FAILURES.includes(status)) kind = status;
    let budget = this.#budgets.get(kind);
    if (!budget) {
      budget = new Budget(failed ? FAILURES : OTHERS);
      this.#budgets.set(kind, budget);
    }
    return budget;
  }

  #leaveOut(status: number): void {
    this.#leftOut.set(status, (this.#leftOut.get(status) ?? 0) + 1);
    this.#notice ??= setTimeout(() => this.flush(), NOTICE_PERIOD_MS).unref();
  }

  #warn({ time: _time, level: _level, message, ...fields }: LogRecord): void {
    this.log.warn(message, fields);
  }
}
