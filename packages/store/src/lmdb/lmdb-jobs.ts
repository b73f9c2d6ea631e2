import { isFinished, JOB_STATUSES, type JobStatus } from '@troupe/protocol/jobs/job';
import type { Database, RootDatabase } from 'lmdb';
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
import { Topics } from '../jobs/topics.js';
import { JobLists } from './lmdb-job-lists.js';

/** What jobs need from the store whose file they share. */
export interface LmdbHome {
  root: RootDatabase;
  refreshView(): void;
  commit<Result>(change: () => Result): Promise<Result>;
  /** `Store.unlock`, for use inside a transaction. */
  unlock(claim: Unlock['claim'], change?: Unlock['change']): boolean;
}

export class LmdbJobs implements JobStore {
  readonly #entries: Database<Entry, string>;
  readonly #values: Database<Uint8Array, string>;
  readonly #aliases: Database<string, string>;
  readonly #lists: JobLists;
  readonly #topics = new Topics();

  constructor(private readonly home: LmdbHome) {
    const { root } = home;
    this.#entries = root.openDB('job-entries', {});
    this.#values = root.openDB('job-values', { encoding: 'binary' });
    this.#aliases = root.openDB('job-aliases', { encoding: 'string' });
    this.#lists = new JobLists(root);
  }

  move(moves: readonly Move[], now: number, unlock?: Unlock): Promise<MoveOutcome> {
    return this.#commit(() => {
      const refusal = this.#refusalOf(moves, now);
      const change = refusal ? undefined : unlock?.change;
      if (unlock && !this.home.unlock(unlock.claim, change)) return 'stale';
      if (!refusal) for (const move of moves) this.#apply(move, now);
      return refusal ?? 'done';
    });
  }

  async take(queue: string, count: number, stamp: string, now: number): Promise<Taken> {
    const ready = ['ready', queue];
    const next = (): number | undefined => this.#lists.range(ready, 1)[0]?.time;
    this.home.refreshView();
    const nextAt = next();
    // A look that finds nothing should not wait its turn among the writes.
    if (nextAt === undefined || nextAt > now) return { taken: [], nextAt };
    return await this.#commit(() => {
      const taken: Valued[] = [];
      let bytes = 0;
      for (const { id } of this.#lists.range(ready, count, now)) {
        if (bytes > MAX_TAKEN_BYTES) break;
        const { entry: before, value } = this.#valued(id) as Valued;
        const entry: Entry = { ...before, status: 'running', time: now, stamp };
        this.#entries.putSync(id, entry);
        this.#lists.move(before, entry, now);
        taken.push({ entry, value });
        bytes += value.length;
      }
      return { taken, nextAt: next() };
    });
  }

  async find(name: string): Promise<Entry | undefined> {
    this.home.refreshView();
    return this.#entries.get(this.#aliases.get(name) ?? name);
  }

  async findWithValue(id: string): Promise<Valued | undefined> {
    this.home.refreshView();
    return this.#valued(id);
  }

  async list(queue: string, status: JobStatus, { limit, until, offset }: Page): Promise<Entry[]> {
    this.home.refreshView();
    const places = this.#lists.range([status, queue], limit, until, offset);
    return places.map(({ id }) => this.#entries.get(id) as Entry);
  }

  async count(now: number): Promise<QueueCounts[]> {
    this.home.refreshView();
    return this.#lists.queues.map((queue) => {
      const { dueBy: _, ...counts } = this.#lists.tally(queue, now);
      const hasExpired = JOB_STATUSES.filter(isFinished).some(
        (status) => this.#lists.range([status, queue], 1, now).length > 0,
      );
      return { queue, ...counts, hasExpired };
    });
  }

  watch(queueOrId: string, listener: () => void): () => void {
    return this.#topics.watch(queueOrId, listener);
  }

  #valued(id: string): Valued | undefined {
    const entry = this.#entries.get(id);
    return entry && { entry, value: this.#values.get(id) ?? Buffer.alloc(0) };
  }

  #refusalOf(moves: readonly Move[], now: number): MoveOutcome | undefined {
    const queued = new Map<string, number>();
    for (const { entry, from, maxQueued = Number.POSITIVE_INFINITY } of moves) {
      const { id, alias, queue } = entry;
      if (typeof from === 'object' && this.#entries.get(id)?.stamp !== from.stamp) return 'stale';
      if (from !== 'nothing') continue;
      if (this.#entries.doesExist(id) || (alias && this.#aliases.doesExist(alias))) return 'taken';
      const count = (queued.get(queue) ?? this.#lists.tally(queue, now).queued) + 1;
      if (count > maxQueued) return 'full';
      queued.set(queue, count);
    }
    return undefined;
  }

  #apply({ entry, from, value, remove }: Move, now: number): void {
    const { id, alias } = entry;
    const before = this.#entries.get(id);
    if (from === 'unfinished' && (!before || isFinished(before.status))) return;
    this.#lists.move(before, remove ? undefined : entry, now);
    if (remove) {
      this.#entries.removeSync(id);
      this.#values.removeSync(id);
      if (alias) this.#aliases.removeSync(alias);
      return;
    }
    this.#entries.putSync(id, entry);
    if (value) this.#values.putSync(id, value);
    if (alias && !before) this.#aliases.putSync(alias, id);
  }

  async #commit<Result>(change: () => Result): Promise<Result> {
    const news: string[] = [];
    const result = await this.home.commit(() => {
      this.#lists.news = news;
      return change();
    });
    for (const topic of news) this.#topics.notify(topic);
    return result;
  }
}
