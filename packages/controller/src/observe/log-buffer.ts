import { randomUUID } from 'node:crypto';
import type { LogPage } from '@troupe/protocol/control/status';
import type { LogEntry } from '@troupe/shared/log/fair-log';
import { FairLog } from '@troupe/shared/log/fair-log';
import type { LogRecord } from '@troupe/shared/log/record';
import { countParameter } from './count-parameter.js';

const CAPACITY_BYTES = 32 << 20;
const PAGE_RECORDS = { usual: 1000, most: 10_000 };
const MAX_PAGE_BYTES = 8 << 20;
const FILTERS = ['application', 'deployment', 'replica', 'requestId'] as const;

/** The cluster's recent log, read a page at a time. */
export class LogBuffer {
  /** Tells this buffer's cursors from those of an earlier controller. */
  readonly #id = randomUUID().slice(0, 8);
  readonly #log: FairLog;

  constructor(capacityBytes = CAPACITY_BYTES) {
    this.#log = new FairLog(capacityBytes);
  }

  add(records: readonly LogRecord[]): void {
    this.#log.add(records);
  }

  /** Without `after`, the newest records. With it, the next ones; from the start if it is not ours. */
  read(params: URLSearchParams): LogPage {
    const limit = countParameter(params, 'limit', PAGE_RECORDS);
    const filters = FILTERS.map((name) => [name, params.get(name)] as const).filter(([, is]) => is);
    const after = params.get('after');
    const { entries } = this.#log;
    const step = after ? 1 : -1;
    const page: LogEntry[] = [];
    let bytes = 0;
    let at = after ? this.#indexAfter(after) : entries.length - 1;
    for (; page.length < limit && bytes < MAX_PAGE_BYTES; at += step) {
      const entry = entries[at];
      if (!entry) break;
      if (!filters.every(([name, value]) => entry.record[name] === value)) continue;
      page.push(entry);
      bytes += entry.bytes;
    }
    const unread = after ? entries[at] : undefined;
    // Agents report in turns, so records do not arrive in the order in which they were written.
    page.sort((a, b) => a.record.time - b.record.time || a.sequence - b.sequence);
    return {
      records: page.map(({ record }) => record),
      cursor: `${this.#id}.${unread ? unread.sequence - 1 : (entries.at(-1)?.sequence ?? 0)}`,
    };
  }

  #indexAfter(cursor: string): number {
    const [id, sequence] = cursor.split('.');
    if (id !== this.#id) return 0;
    return this.#log.entries.findLastIndex((entry) => entry.sequence <= Number(sequence)) + 1;
  }
}
