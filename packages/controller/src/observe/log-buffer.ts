import { randomUUID } from 'node:crypto';
import type { LogPage, LogRecord } from '@troupe/shared/status';
import { countParameter } from './count-parameter.js';

const CAPACITY_BYTES = 32 << 20;
/** Charged on top of a record's JSON, which bounds the number of records as well. */
const RECORD_OVERHEAD_BYTES = 256;
/** Room is made in bulk, so that its cost is spread over many records. */
const FILL_AFTER_EVICTION = 0.85;
/** Enough for a replica's last words, however many replicas there have been. */
const MIN_SHARE_BYTES = 64 << 10;
const PAGE_RECORDS = { usual: 1000, most: 10_000 };
const MAX_PAGE_BYTES = 8 << 20;
const FILTERS = ['application', 'deployment', 'replica', 'requestId'] as const;

interface Entry {
  sequence: number;
  bytes: number;
  record: LogRecord;
}

/** The cluster's recent log. When it is full, the replicas that wrote the most lose lines first. */
export class LogBuffer {
  /** Tells this buffer's cursors from those of an earlier controller. */
  readonly #id = randomUUID().slice(0, 8);
  #entries: Entry[] = [];
  #bytes = 0;
  #sequence = 0;

  constructor(private readonly capacityBytes = CAPACITY_BYTES) {}

  add(records: readonly LogRecord[]): void {
    for (const record of records) {
      const bytes = JSON.stringify(record).length + RECORD_OVERHEAD_BYTES;
      this.#entries.push({ sequence: ++this.#sequence, bytes, record });
      this.#bytes += bytes;
    }
    if (this.#bytes > this.capacityBytes) this.#evict(this.capacityBytes * FILL_AFTER_EVICTION);
  }

  /** Without `after`, the newest records. With it, the next ones; from the start if it is not ours. */
  read(params: URLSearchParams): LogPage {
    const limit = countParameter(params, 'limit', PAGE_RECORDS);
    const filters = FILTERS.map((name) => [name, params.get(name)] as const).filter(([, is]) => is);
    const after = params.get('after');
    const step = after ? 1 : -1;
    const page: Entry[] = [];
    let bytes = 0;
    let at = after ? this.#indexAfter(after) : this.#entries.length - 1;
    for (; page.length < limit && bytes < MAX_PAGE_BYTES; at += step) {
      const entry = this.#entries[at];
      if (!entry) break;
      if (!filters.every(([name, value]) => entry.record[name] === value)) continue;
      page.push(entry);
      bytes += entry.bytes;
    }
    const unread = after ? this.#entries[at] : undefined;
    // Nodes report in turns, so the order of arrival is not that of writing.
    page.sort((a, b) => a.record.time - b.record.time || a.sequence - b.sequence);
    return {
      records: page.map(({ record }) => record),
      cursor: `${this.#id}.${unread ? unread.sequence - 1 : this.#sequence}`,
    };
  }

  #indexAfter(cursor: string): number {
    const [id, sequence] = cursor.split('.');
    if (id !== this.#id) return 0;
    return this.#entries.findLastIndex((entry) => entry.sequence <= Number(sequence)) + 1;
  }

  #evict(targetBytes: number): void {
    const held = new Map<string | undefined, number>();
    const charge = ({ record, bytes }: Entry): number => {
      const total = (held.get(record.replica) ?? 0) + bytes;
      held.set(record.replica, total);
      return total;
    };
    this.#entries.forEach(charge);
    const share = Math.max(fairShare([...held.values()], targetBytes), MIN_SHARE_BYTES);

    held.clear();
    this.#bytes = 0;
    const kept: Entry[] = [];
    for (const entry of this.#entries.reverse()) {
      if (charge(entry) > share) continue;
      if (this.#bytes + entry.bytes > targetBytes) break;
      this.#bytes += entry.bytes;
      kept.push(entry);
    }
    this.#entries = kept.reverse();
  }
}

/** The largest cap at which all fit: sizes 1, 5 and 9 in a room of 7 give 3, as 1 + 3 + 3. */
function fairShare(sizes: readonly number[], room: number): number {
  let left = room;
  for (const [at, size] of sizes.toSorted((a, b) => a - b).entries()) {
    const share = left / (sizes.length - at);
    if (size > share) return share;
    left -= size;
  }
  return room;
}
