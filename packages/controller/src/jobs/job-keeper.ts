import { setTimeout as sleep } from 'node:timers/promises';
import type { ApplicationRecord } from '@troupe/protocol/control/application';
import type { JobCounts } from '@troupe/protocol/jobs/job';
import { isFinished, JOB_STATUSES, type JobStatus } from '@troupe/protocol/jobs/job';
import { finishesWithin } from '@troupe/shared/async/deferred';
import { messageOf } from '@troupe/shared/errors/thrown';
import type { Logger } from '@troupe/shared/log/logger';
import { JobBook } from '@troupe/store/jobs/job-book';
import { failed, failureOf, interrupted, removed } from '@troupe/store/jobs/job-moves';
import { fieldOf } from '@troupe/store/jobs/job-record';
import {
  ENTRIES_PER_PAGE,
  type Entry,
  entriesOf,
  type Move,
  type QueueCounts,
} from '@troupe/store/jobs/job-store';
import type { Claim, Store } from '@troupe/store/store';
import type { Fleet } from '../cluster/fleet.js';
import { countsByField, isBeingPurged, isFieldGone } from '../decide/job-decisions.js';
import { type Fate, Holders } from './holders.js';

/** Set once any application has had jobs. Until then the store gets no command that only jobs need. */
const IN_USE_KEY = 'jobs-in-use';
/** Claims are checked when a replica goes or is in doubt, and besides that once in this many rounds. */
const ROUNDS_PER_CHECK = 5;
/** So that a round ends soon, and the next can free the jobs of a replica that has died. */
const MAX_PAGES_PER_ROUND = 20;
const LAST_REPORT_MS = 100;
const HAND_OVER_MS = 2000;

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
 * replica has gone or hangs, fails those whose field has, and removes those that have expired.
 */
export class JobKeeper {
  counts: readonly QueueCounts[] = [];
  #isInUse: boolean | undefined;
  readonly #holders: Holders;
  #round: Promise<void> | undefined;
  #roundsToCheck = 0;
  #checkedDepartures = 0;

  constructor(private readonly home: KeeperHome) {
    this.#holders = new Holders(home);
  }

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
  round(): Promise<void> {
    this.#round ??= this.#tend()
      .catch((error: unknown) => {
        this.#holders.forgetAges();
        this.#report(error);
      })
      .finally(() => {
        this.#round = undefined;
      });
    return this.#round;
  }

  /** Only this leader knows which replicas went by plan. The next would count their jobs as lost. */
  async handOver(): Promise<void> {
    if (!this.#isInUse) return;
    // The last report of an agent in this same process may still be on its way.
    const lastRound = sleep(LAST_REPORT_MS)
      .then(() => this.#round)
      .then(() => this.round());
    await finishesWithin(lastRound, HAND_OVER_MS);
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

  readonly #report = (error: unknown): void => {
    this.home.log.debug(`Cannot look after jobs for now: ${messageOf(error)}`);
  };

  async #tend(): Promise<void> {
    const book = await this.open();
    if (!book) return;
    const { departures } = this.home.fleet;
    await this.#holders.review();
    this.counts = await book.store.count(Date.now());
    const checks = departures !== this.#checkedDepartures || --this.#roundsToCheck <= 0;
    if (checks) {
      this.#checkedDepartures = departures;
      this.#roundsToCheck = ROUNDS_PER_CHECK;
      this.#holders.beginPass();
    }
    // A queue that cannot be tended, such as one with a record of a later format, stops no other.
    for (const { queue, running } of checks ? this.counts : []) {
      if (running > 0) await this.#freeAbandoned(book, queue).catch(this.#report);
    }
    for (const counts of this.counts) await this.#clear(book, counts).catch(this.#report);
  }

  async #clear(book: JobBook, { queue, due, hasExpired }: QueueCounts): Promise<void> {
    const now = Date.now();
    for (const status of hasExpired ? JOB_STATUSES.filter(isFinished) : []) {
      await moveFirst(book, queue, status, now, removed);
    }
    const field = fieldOf(queue);
    // This aborts their attempts, which the purge would otherwise wait for.
    if (isBeingPurged(field, this.home.records())) {
      await moveFirst(book, queue, 'running', undefined, removed);
    }
    if (due === 0 || !isFieldGone(field, this.home.records())) return;
    const cause = `The release that serves has no job ${field.deployment}.${field.method}.`;
    const failure = failureOf(410, cause);
    await moveFirst(book, queue, 'queued', now, (entry) => failed(entry, failure, now, 0));
  }

  async #freeAbandoned(book: JobBook, queue: string): Promise<void> {
    const abandoned: [Entry, Fate][] = [];
    for await (const entry of entriesOf(book.store, queue, 'running')) {
      const fate = this.#holders.fateOf(entry);
      if (fate === 'doubtful') this.#roundsToCheck = 0;
      else if (fate !== 'stands') abandoned.push([entry, fate]);
    }
    // A leader that was frozen knows nothing of the replicas that its successor has started.
    if (abandoned.length === 0 || !(await this.#markInUse())) return;
    const { application, deployment, method } = fieldOf(queue);
    const lost = {
      ...failureOf(502, `A replica of ${deployment} was lost during the job.`),
      wasLost: true,
    };
    const overdue = failureOf(504, `${deployment}.${method} took more than its timeoutMs.`);
    const now = Date.now();
    const moves = abandoned.map(([entry, fate]) =>
      fate === 'planned'
        ? interrupted(entry, now)
        : failed(entry, fate === 'lost' ? lost : overdue, now, Math.random()),
    );
    await Promise.all(moves.map((move) => book.apply([move])));
    const message = `Took back ${moves.length} of the jobs of ${deployment}.${method}, whose replicas have gone or do not answer.`;
    this.home.log.warn(message, { application, deployment });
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
