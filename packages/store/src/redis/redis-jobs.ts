import { JOB_STATUSES, type JobStatus } from '@troupe/protocol/jobs/job';
import type { Logger } from '@troupe/shared/log/logger';
import {
  type Entry,
  type JobStore,
  MAX_TAKEN_BYTES,
  type Move,
  type MoveOutcome,
  type Page,
  type QueueCounts,
  type Taken,
  type Unlock,
  type Valued,
} from '../jobs/job-store.js';
import { StoreFull } from '../store.js';
import type { RedisConnection } from './redis-connection.js';
import type { Client } from './redis-dial.js';
import { RedisJobBatches } from './redis-job-batches.js';
import { type KeyNames, NO_ROOM } from './redis-script.js';
import { RedisTopics } from './redis-topics.js';

type Row = (Buffer | null)[];

function toEntry(row: Row): Entry {
  const text = (at: number): string => String(row[at]);
  return {
    id: text(0),
    queue: text(1),
    lane: text(2),
    alias: text(3),
    status: text(4) as JobStatus,
    time: Number(text(5)),
    stamp: text(6),
    record: row[7] as Buffer,
  };
}

function toValued(row: Row): Valued {
  return { entry: toEntry(row), value: row[8] ?? Buffer.alloc(0) };
}

export class RedisJobs implements JobStore {
  readonly #topics: RedisTopics;
  readonly #batches: RedisJobBatches;

  constructor(
    private readonly connection: RedisConnection<Client>,
    private readonly names: KeyNames,
    dial: () => Promise<Client>,
    log: Logger,
  ) {
    this.#batches = new RedisJobBatches(connection, names.jobsPrefix);
    this.#topics = new RedisTopics(dial, connection.label, log);
  }

  async move(moves: readonly Move[], now: number, unlock?: Unlock): Promise<MoveOutcome> {
    const blobs: Buffer[] = [];
    const refer = (bytes: Uint8Array | undefined): number | undefined =>
      bytes && blobs.push(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length));
    const given = {
      now,
      moves: moves.map(({ entry, from, value, maxQueued, remove }) => ({
        entry: { ...entry, record: refer(entry.record) },
        from,
        value: refer(value),
        maxQueued,
        remove,
      })),
      unlock: unlock && {
        lockKey: this.names.lockPrefix + unlock.claim.key,
        valueKey: this.names.valuePrefix + unlock.claim.key,
        token: unlock.claim.token,
        changes: unlock.change !== undefined,
        value: refer(unlock.change?.value),
      },
    };
    const outcome = String(await this.#run('move', given, blobs));
    if (outcome !== NO_ROOM) return outcome as MoveOutcome;
    throw new StoreFull(
      `Redis at ${this.connection.label} is full (OOM: it has reached maxmemory).`,
    );
  }

  async take(queue: string, count: number, stamp: string, now: number): Promise<Taken> {
    const given = { queue, count, stamp, now, maxBytes: MAX_TAKEN_BYTES };
    const [rows, nextAt] = await this.#run<[Row[], Buffer | null]>('take', given);
    return { taken: rows.map(toValued), nextAt: nextAt ? Number(String(nextAt)) : undefined };
  }

  async find(name: string): Promise<Entry | undefined> {
    const row = await this.#run<Row>('find', { name });
    return row[0] ? toEntry(row) : undefined;
  }

  async findWithValue(name: string): Promise<Valued | undefined> {
    const row = await this.#run<Row>('find', { name, withValue: true });
    return row[0] ? toValued(row) : undefined;
  }

  async list(queue: string, status: JobStatus, page: Page): Promise<Entry[]> {
    return (await this.#run<Row[]>('list', { queue, status, ...page })).map(toEntry);
  }

  async count(now: number): Promise<QueueCounts[]> {
    const rows = await this.#run<[Buffer, ...number[]][]>('count', { now });
    return rows.map(([queue, ...counts]) => ({
      queue: String(queue),
      ...Object.fromEntries(JOB_STATUSES.map((status, at) => [status, counts[at]])),
      due: counts[5],
      hasExpired: counts[6] !== 0,
    })) as QueueCounts[];
  }

  watch(queueOrId: string, listener: () => void): () => void {
    return this.#topics.watch(this.names.jobsPrefix + queueOrId, listener);
  }

  close(): void {
    this.#topics.close();
  }

  #run<Reply>(operation: string, given: object, blobs: Buffer[] = []): Promise<Reply> {
    return this.#batches.add({ operation, ...given }, blobs);
  }
}
