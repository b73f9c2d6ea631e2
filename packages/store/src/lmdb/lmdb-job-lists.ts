// The ordered lists that jobs move between, in lmdb. redis-jobs-script.ts has the same logic.
import { isFinished, JOB_STATUSES, type JobStatus } from '@troupe/protocol/jobs/job';
import type { Database, RootDatabase } from 'lmdb';
import type { Entry } from '../jobs/job-store.js';

/** A status or `ready`, and a queue; or `lane`, a queue and a lane. */
type List = string[];
export interface Place {
  time: number;
  id: string;
}

/** Counting a range takes time in proportion to it, so counts are kept as entries move. */
interface Tally extends Record<JobStatus, number> {
  /** How many queued entries have a time up to `dueBy`. */
  due: number;
  dueBy: number;
}

/** Methods that change anything must run inside a transaction. */
export class JobLists {
  /** The topics that have news, for the caller to announce once the transaction has committed. */
  news: string[] = [];
  readonly #places: Database<true, (string | number)[]>;
  readonly #tallies: Database<Tally, string>;
  /** For each lane, its entry that is ready, with its time there, or else running. */
  readonly #fronts: Database<{ id: string; readyAt?: number }, string[]>;

  constructor(root: RootDatabase) {
    this.#places = root.openDB('job-places', {});
    this.#tallies = root.openDB('job-tallies', {});
    this.#fronts = root.openDB('job-fronts', {});
  }

  get queues(): string[] {
    return [...this.#tallies.getKeys()];
  }

  range(list: List, limit: number, until = Number.MAX_VALUE, offset = 0): Place[] {
    const keys = this.#places.getKeys({ start: list, end: [...list, until + 1], limit, offset });
    return Array.from(keys, (key) => ({ time: key.at(-2) as number, id: key.at(-1) as string }));
  }

  tally(queue: string, now: number): Tally {
    const none = Object.fromEntries(JOB_STATUSES.map((status) => [status, 0]));
    const tally = this.#tallies.get(queue) ?? ({ ...none, due: 0, dueBy: now } as Tally);
    if (tally.dueBy === now) return tally;
    const [start, end] = [Math.min(tally.dueBy, now), Math.max(tally.dueBy, now)].map((time) => [
      'queued',
      queue,
      time + 1,
    ]);
    const crossed = tally.queued === 0 ? 0 : this.#places.getKeysCount({ start, end });
    return { ...tally, due: tally.due + Math.sign(now - tally.dueBy) * crossed, dueBy: now };
  }

  /** Takes an entry off its lists, puts it on others, or both. */
  move(before: Entry | undefined, after: Entry | undefined, now: number): void {
    const entry = (after ?? before) as Entry;
    const tally = this.tally(entry.queue, now);
    const count = ({ status, time }: Entry, change: number): void => {
      tally[status] += change;
      if (status === 'queued' && time <= now) tally.due += change;
    };
    if (before) {
      this.#leave(before);
      count(before, -1);
    }
    if (after) {
      this.#enter(after);
      count(after, 1);
    }
    if (!after || isFinished(after.status)) this.news.push(entry.id);
    if (JOB_STATUSES.some((status) => tally[status] > 0)) this.#tallies.putSync(entry.queue, tally);
    else this.#tallies.removeSync(entry.queue);
    if (entry.lane) this.#advanceLane(entry, now);
  }

  #leave({ id, queue, lane, status, time }: Entry): void {
    this.#places.removeSync([status, queue, time, id]);
    if (status === 'queued') {
      this.#places.removeSync(lane ? ['lane', queue, lane, time, id] : ['ready', queue, time, id]);
    }
    const front = lane ? this.#fronts.get([queue, lane]) : undefined;
    if (front?.id !== id) return;
    this.#fronts.removeSync([queue, lane]);
    if (front.readyAt !== undefined) this.#places.removeSync(['ready', queue, front.readyAt, id]);
  }

  #enter({ id, queue, lane, status, time }: Entry): void {
    this.#places.putSync([status, queue, time, id], true);
    if (status === 'running' && lane) this.#fronts.putSync([queue, lane], { id });
    if (status !== 'queued') return;
    if (lane) this.#places.putSync(['lane', queue, lane, time, id], true);
    else this.#makeReady(queue, { time, id });
  }

  #advanceLane({ id, queue, lane }: Entry, now: number): void {
    const front = this.#fronts.get([queue, lane]);
    if (front && front.readyAt === undefined) return;
    const [first] = this.range(['lane', queue, lane], 1);
    if (!first || first.id === front?.id) return;
    if (front) this.#places.removeSync(['ready', queue, front.readyAt as number, front.id]);
    // A lane that has had its turn goes behind those that are already due.
    const readyAt = first.id === id ? first.time : Math.max(first.time, now);
    this.#fronts.putSync([queue, lane], { id: first.id, readyAt });
    this.#makeReady(queue, { time: readyAt, id: first.id });
  }

  #makeReady(queue: string, { time, id }: Place): void {
    this.#places.putSync(['ready', queue, time, id], true);
    if (this.range(['ready', queue], 1)[0]?.id === id) this.news.push(queue);
  }
}
