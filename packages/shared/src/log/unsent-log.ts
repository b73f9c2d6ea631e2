import { FairLog, type OwnerOf } from './fair-log.js';
import type { LogRecord } from './record.js';

/** How much of the log is kept while no controller leads, or while the leader reads it slowly. */
const CAPACITY_BYTES = 8 << 20;
/** Reports also bring news of crashes, which must not wait behind a flood of log lines. */
const BATCH_BYTES = 1 << 20;

/** The log records that the controller has not confirmed. They go to it one batch at a time. */
export class UnsentLog {
  readonly #waiting: FairLog;
  #onItsWay: LogRecord[] | undefined;
  /** The last batch left records behind, which should not wait for the next period. */
  isBehind = false;

  constructor(capacityBytes: number = CAPACITY_BYTES, ownerOf?: OwnerOf) {
    this.#waiting = new FairLog(capacityBytes, ownerOf);
  }

  add(record: LogRecord): void {
    this.#waiting.add([record]);
  }

  /** What a report should carry. On a new link, that is the batch which the old one may have lost. */
  nextBatch(isNewLink: boolean): LogRecord[] {
    if (this.#onItsWay) return isNewLink ? this.#onItsWay : [];
    const batch = this.#waiting.take(BATCH_BYTES);
    if (batch.length > 0) this.#onItsWay = batch;
    this.isBehind = this.#waiting.entries.length > 0;
    return batch;
  }

  /** Whether `batch` was the one on its way, so that another may follow. */
  confirm(batch: LogRecord[]): boolean {
    if (batch !== this.#onItsWay) return false;
    this.#onItsWay = undefined;
    return true;
  }

  /** For the last report. */
  takeAll(): LogRecord[] {
    return this.#waiting.take(Number.POSITIVE_INFINITY);
  }
}
