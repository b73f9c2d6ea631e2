import type { LogRecord } from './record.js';

/** Charged on top of a record's JSON, which bounds the number of records as well. */
const RECORD_OVERHEAD_BYTES = 256;
/** Room is made in bulk, so that its cost is spread over many records. */
const FILL_AFTER_EVICTION = 0.85;
/** Enough for a replica's last words, however many replicas there have been. */
const MIN_SHARE_BYTES = 64 << 10;

export interface LogEntry {
  /** Rises by one with each record that was ever added. */
  sequence: number;
  bytes: number;
  record: LogRecord;
}

/** Whose share of the log a record counts against. */
export type OwnerOf = (record: LogRecord) => unknown;
export const byReplica: OwnerOf = ({ replica }) => replica;
export const byStatus: OwnerOf = ({ status }) => status;

/** Records within a bounded size. When it is full, the owners that have most lose lines first. */
export class FairLog {
  #entries: LogEntry[] = [];
  #bytes = 0;

  constructor(
    private readonly capacityBytes: number,
    private readonly ownerOf: OwnerOf = byReplica,
    /** Logs that are read as one share it. */
    private readonly counter: { sequence: number } = { sequence: 0 },
  ) {}

  get entries(): readonly LogEntry[] {
    return this.#entries;
  }

  add(records: readonly LogRecord[]): void {
    for (const record of records) {
      const bytes = JSON.stringify(record).length + RECORD_OVERHEAD_BYTES;
      this.#entries.push({ sequence: ++this.counter.sequence, bytes, record });
      this.#bytes += bytes;
    }
    if (this.#bytes > this.capacityBytes) this.#evict(this.capacityBytes * FILL_AFTER_EVICTION);
  }

  /** Removes and returns the oldest records, until they come to `bytes`. */
  take(bytes: number): LogRecord[] {
    const keptBytes = Math.max(0, this.#bytes - bytes);
    let count = 0;
    while (this.#bytes > keptBytes) this.#bytes -= (this.#entries[count++] as LogEntry).bytes;
    return this.#entries.splice(0, count).map(({ record }) => record);
  }

  #evict(targetBytes: number): void {
    const held = new Map<unknown, number>();
    const charge = ({ record, bytes }: LogEntry): number => {
      const owner = this.ownerOf(record);
      const total = (held.get(owner) ?? 0) + bytes;
      held.set(owner, total);
      return total;
    };
    this.#entries.forEach(charge);
    const share = Math.max(fairShare([...held.values()], targetBytes), MIN_SHARE_BYTES);

    held.clear();
    this.#bytes = 0;
    const kept: LogEntry[] = [];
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
