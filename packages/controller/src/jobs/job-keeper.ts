import type { ApplicationRecord } from '@troupe/protocol/control/application';
import type { JobCounts } from '@troupe/protocol/jobs/job';
import { isFinished, JOB_STATUSES, type JobStatus } from '@troupe/protocol/jobs/job';
import { messageOf } from '@troupe/shared/errors/thrown';
import type { Logger } from '@troupe/shared/log/logger';
import { JobBook } from '@troupe/store/jobs/job-book';
import { failed, failureOf, interrupted, removed } from '@troupe/store/jobs/job-moves';
import { fieldOf } from '@troupe/store/jobs/job-record';
import {
  ENTRIES_PER_PAGE,
  type Entry,
  entriesOf,
  holderOf,
  type Move,
  type QueueCounts,
} from '@troupe/store/jobs/job-store';
import type { Claim, Store } from '@troupe/store/store';
import type { Fleet } from '../cluster/fleet.js';
import { countsByField, isFieldGone } from '../decide/job-decisions.js';

/** Set once any application has had jobs. Until then the store gets no command that only jobs need. */
const IN_USE_KEY = 'jobs-in-use';
/** Claims are checked when a replica goes, and besides that once in this many rounds. */
const ROUNDS_PER_CHECK = 5;
/** So that a round ends soon, and the next can free the jobs of a replica that has died. */
const MAX_PAGES_PER_ROUND = 20;

export interface KeeperHome {
  store: Store;
  /** The lease. There is none under `troupe run`. */
  fence: Claim | undefined;
  fleet: Fleet;
  log: Logger;
  records(): readonly ApplicationRecord[];
  /** Whether every living agent has had the time to join this leader. */
  knowsAllAgents(): boolean;
}

/**
 * The leader's part in jobs, none of which is on a job's way: it counts them, frees those whose
 * replica has gone, fails those whose field has, and removes those that have expired.
 */
export class JobKeeper {
  counts: readonly QueueCounts[] = [];
  #isInUse: boolean | undefined;
  #isBusy = false;
  #rounds = 0;
  #checkedDepartures = 0;

  constructor(private readonly home: KeeperHome) {}

  /** As of the last round: every field that has jobs in the store, or is in a release that serves. */
  get fields(): JobCounts[] {
    return countsByField(this.counts, this.home.records());
  }

  /** Undefined in a cluster that has never had a job field. */
  async open(): Promise<JobBook | undefined> {
    const { store, fence, fleet, records } = this.home;
    const hasJobs = records().some(({ current, next }) =>
      [current, next].some((release) => release?.deployments.some(({ jobs }) => jobs)),
    );
    if (hasJobs && !this.#isInUse) this.#isInUse = await this.#markInUse();
    else if (fence) this.#isInUse ??= (await store.get(IN_USE_KEY)) !== undefined;
    return this.#isInUse ? new JobBook(await store.jobs(), fleet.recorder) : undefined;
  }

  async countNow(): Promise<JobCounts[]> {
    this.counts = (await (await this.open())?.store.count(Date.now())) ?? [];
    return this.fields;
  }

  /** Call it about once a second. It never rejects. */
  async round(): Promise<void> {
    if (this.#isBusy) return;
    this.#isBusy = true;
    try {
      const book = await this.open();
      if (book) await this.#tend(book);
    } catch (error) {
      this.home.log.debug(`Cannot look after jobs for now: ${messageOf(error)}`);
    } finally {
      this.#isBusy = false;
    }
  }

  async purge(application: string): Promise<void> {
    const book = await this.open();
    for (const { queue } of (await book?.store.count(Date.now())) ?? []) {
      if (!book || fieldOf(queue).application !== application) continue;
      for (const status of JOB_STATUSES) {
        while (await moveFirst(book, queue, status, undefined, removed));
      }
    }
  }

  async #tend(book: JobBook): Promise<void> {
    const { fleet, records } = this.home;
    const now = Date.now();
    const { departures } = fleet;
    const checks =
      departures !== this.#checkedDepartures || ++this.#rounds % ROUNDS_PER_CHECK === 0;
    this.counts = await book.store.count(now);
    for (const { queue, running, due, hasExpired } of this.counts) {
      if (checks && running > 0) await this.#freeAbandoned(book, queue);
      const field = fieldOf(queue);
      if (due > 0 && isFieldGone(field, records())) {
        const cause = `The release that serves has no job ${field.deployment}.${field.method}.`;
        const failure = failureOf(410, cause);
        await moveFirst(book, queue, 'queued', now, (entry) => failed(entry, failure, now, 0));
      }
      for (const status of hasExpired ? JOB_STATUSES.filter(isFinished) : []) {
        await moveFirst(book, queue, status, now, removed);
      }
    }
    this.#checkedDepartures = departures;
  }

  /** A claim lasts as long as its replica, however long that blocks. Its agent judges the replica. */
  async #freeAbandoned(book: JobBook, queue: string): Promise<void> {
    const { fleet, knowsAllAgents, log } = this.home;
    const abandoned: Entry[] = [];
    for await (const entry of entriesOf(book.store, queue, 'running')) {
      const holder = holderOf(entry);
      const isGone =
        !fleet.replicas.has(holder) && (fleet.departed.has(holder) || knowsAllAgents());
      if (isGone) abandoned.push(entry);
    }
    // A leader that was frozen knows nothing of the replicas that its successor has started.
    if (abandoned.length === 0 || !(await this.#markInUse())) return;
    const { application, deployment, method } = fieldOf(queue);
    const lost = {
      ...failureOf(502, `A replica of ${deployment} was lost during the job.`),
      wasLost: true,
    };
    const now = Date.now();
    const moves = abandoned.map((entry) =>
      fleet.departed.get(holderOf(entry)) === 'planned'
        ? interrupted(entry, now)
        : failed(entry, lost, now, Math.random()),
    );
    await Promise.all(moves.map((move) => book.apply([move])));
    const message = `${moves.length} jobs of ${deployment}.${method} were running on replicas that have gone.`;
    log.warn(message, { application, deployment });
  }

  /** False if the lease is lost. */
  #markInUse(): Promise<boolean> {
    return this.home.store.write(IN_USE_KEY, Buffer.from('1'), this.home.fence);
  }
}

/** Moves the earliest entries of a list. True if there may be more. */
async function moveFirst(
  book: JobBook,
  queue: string,
  status: JobStatus,
  until: number | undefined,
  move: (entry: Entry) => Move,
): Promise<boolean> {
  for (let pages = 0; pages < MAX_PAGES_PER_ROUND; pages++) {
    const page = await book.store.list(queue, status, {
      offset: 0,
      limit: ENTRIES_PER_PAGE,
      until,
    });
    const moves = page.map(move);
    // If someone else has just moved one of them, the page is read again.
    if (moves.length > 0 && (await book.apply(moves)) !== 'done') continue;
    if (page.length < ENTRIES_PER_PAGE) return false;
  }
  return true;
}
