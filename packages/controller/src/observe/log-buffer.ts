import { randomUUID } from 'node:crypto';
import type { LogPage } from '@troupe/protocol/control/status';
import { byReplica, byStatus, FairLog, type LogEntry } from '@troupe/shared/log/fair-log';
import type { LogRecord } from '@troupe/shared/log/record';
import { countParameter } from './count-parameter.js';

const CAPACITY_BYTES = 32 << 20;
const PAGE_RECORDS = { usual: 1000, most: 10_000 };
const MAX_PAGE_BYTES = 8 << 20;
const FILTERS = ['application', 'deployment', 'replica', 'requestId'] as const;
/** As much of a request's id as the dashboard shows. */
const SHORT_ID_LENGTH = 8;

type Filter = (record: LogRecord) => boolean;

/** The cluster's recent log, read a page at a time. */
export class LogBuffer {
  /** Tells this buffer's cursors from those of an earlier controller. */
  readonly #id = randomUUID().slice(0, 8);
  readonly #counter = { sequence: 0 };
  readonly #output: FairLog;
  /** Has room of its own, so that no number of requests can push out what a replica wrote. */
  readonly #access: FairLog;

  constructor(capacityBytes = CAPACITY_BYTES) {
    this.#output = new FairLog(capacityBytes, byReplica, this.#counter);
    this.#access = new FairLog(capacityBytes / 2, byStatus, this.#counter);
  }

  add(records: readonly LogRecord[]): void {
    this.#output.add(records);
  }

  addAccess(records: readonly LogRecord[]): void {
    this.#access.add(records);
  }

  /** Without `after`, the newest records. With it, the next ones; from the start if it is not ours. */
  read(params: URLSearchParams): LogPage {
    const limit = countParameter(params, 'limit', PAGE_RECORDS);
    const after = this.#sequenceOf(params.get('after'));
    const filter = filterOf(params);
    // One more than fits, to know whether the page ends before the log does.
    const found = [this.#output, this.#access]
      .flatMap(({ entries }) => find(entries, filter, after, limit + 1))
      .sort((a, b) => (after === undefined ? b.sequence - a.sequence : a.sequence - b.sequence));
    const page: LogEntry[] = [];
    let bytes = 0;
    for (const entry of found) {
      if (page.length === limit || bytes >= MAX_PAGE_BYTES) break;
      page.push(entry);
      bytes += entry.bytes;
    }
    const unread = after === undefined ? undefined : found[page.length];
    // Members report in turns, so records do not arrive in the order in which they were written.
    page.sort((a, b) => a.record.time - b.record.time || a.sequence - b.sequence);
    return {
      records: page.map(({ record }) => record),
      cursor: `${this.#id}.${unread ? unread.sequence - 1 : this.#counter.sequence}`,
    };
  }

  #sequenceOf(cursor: string | null): number | undefined {
    if (!cursor) return undefined;
    const [id, sequence] = cursor.split('.');
    return id === this.#id ? Number(sequence) : 0;
  }
}

function filterOf(params: URLSearchParams): Filter {
  const filters = FILTERS.flatMap((name): Filter[] => {
    const wanted = params.get(name);
    if (!wanted) return [];
    if (name === 'requestId' && wanted.length === SHORT_ID_LENGTH)
      return [({ requestId }) => typeof requestId === 'string' && requestId.startsWith(wanted)];
    return [(record) => record[name] === wanted];
  });
  return (record) => filters.every((matches) => matches(record));
}

/** Up to `count` entries: the first that come `after` a sequence number, or else the newest. */
function find(
  entries: readonly LogEntry[],
  filter: Filter,
  after: number | undefined,
  count: number,
): LogEntry[] {
  const found: LogEntry[] = [];
  const [start, step] =
    after === undefined
      ? [entries.length - 1, -1]
      : [entries.findLastIndex(({ sequence }) => sequence <= after) + 1, 1];
  for (let at = start; found.length < count; at += step) {
    const entry = entries[at];
    if (!entry) break;
    if (filter(entry.record)) found.push(entry);
  }
  return found;
}
