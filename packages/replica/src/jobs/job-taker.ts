import { isFinished, JOB_STATUSES } from '@troupe/protocol/jobs/job';
import type { JobSettings } from '@troupe/protocol/jobs/settings';
import { METRICS } from '@troupe/shared/metrics/catalogue';
import type { Histogram } from '@troupe/shared/metrics/recorder';
import { type JobBook, SAFETY_POLL_MS } from '@troupe/store/jobs/job-book';
import { mustRunAlone, postponed, putBack } from '@troupe/store/jobs/job-moves';
import { isReadable, queueOf } from '@troupe/store/jobs/job-record';
import { stampFor, type Valued } from '@troupe/store/jobs/job-store';
import type { InstanceHost } from '../instances/instances.js';
import { Attempt } from './attempt.js';
import type { BookAccess } from './book-access.js';
import { STORE_RETRY_MS } from './outcomes.js';
import type { RunningAttempts } from './running-attempts.js';
import { Standing } from './standing.js';

const NEVER = Number.POSITIVE_INFINITY;
/**
 * For running alone, only attempts younger than this count. Otherwise one long attempt would stop
 * every other job of its replica, even one that it is waiting for.
 */
const ALONE_MS = 30_000;
/** A record of a later format waits this long for a later Troupe, each time that it is met. */
const UNREADABLE_MS = 60_000;

interface Field {
  method: string;
  queue: string;
  /** When a job can next be taken, as far as is known. */
  nextAt: number;
  waits: Histogram;
}

/** Claims due jobs while this replica serves and has room for them. */
export class JobTaker {
  readonly #fields: Field[];
  readonly #standing: Standing;
  #isServing = false;
  #isWatching = false;
  #rounds: Promise<void> | undefined;
  #alarm: NodeJS.Timeout | undefined;
  #claims = 0;
  #isReviewDue = false;
  /** The field whose next job waits for the other attempts to end, or the attempt that runs alone. */
  #solo: Field | Attempt | undefined;

  constructor(
    private readonly host: InstanceHost,
    private readonly access: BookAccess,
    private readonly attempts: RunningAttempts,
  ) {
    const { application, deployment, recorder, spec } = host;
    this.#standing = new Standing(host, access, attempts);
    this.#fields = Object.keys(spec.jobs ?? {}).map((method) => {
      const labels = { application, deployment, method };
      // At 0 from the start, so that an alert on a counter's increase sees the first failure.
      for (const status of JOB_STATUSES.filter(isFinished)) {
        recorder.counter(METRICS.jobsFinished, { ...labels, status });
      }
      const waits = recorder.histogram(METRICS.jobWait, labels);
      return { method, queue: queueOf(labels), nextAt: 0, waits };
    });
    if (this.#fields.length > 0) setInterval(() => this.#poll(), SAFETY_POLL_MS).unref();
  }

  /** Resolves once no claim is under way. */
  async setServing(isServing: boolean): Promise<void> {
    this.#isServing = isServing;
    this.wake();
    await this.#rounds;
  }

  wake(): void {
    if (this.#rounds) return;
    clearTimeout(this.#alarm);
    const nextAt = Math.min(...this.#fields.map((field) => this.#nextAt(field)));
    const waitMs = this.#isReviewDue ? 0 : nextAt - Date.now();
    if (waitMs > SAFETY_POLL_MS) return;
    if (waitMs > 0) this.#alarm = setTimeout(() => this.wake(), waitMs).unref();
    else this.#rounds = this.#round();
  }

  #poll(): void {
    this.#isReviewDue = this.#isServing;
    for (const field of this.#fields) field.nextAt = 0;
    this.wake();
  }

  #nextAt(field: Field): number {
    return this.#roomFor(field) > 0 ? field.nextAt : NEVER;
  }

  #settingsOf({ method }: Field): JobSettings {
    return this.host.spec.jobs?.[method] as JobSettings;
  }

  #isCompany({ startedAt }: Attempt): boolean {
    return performance.now() - startedAt < ALONE_MS;
  }

  get #isQuiet(): boolean {
    return ![...this.attempts.running.values()].some(this.#isCompany);
  }

  #roomFor(field: Field): number {
    const { running, outcomes } = this.attempts;
    if (!this.#isServing || this.#standing.isGivenUp || outcomes.isBehind) return 0;
    let room = this.#settingsOf(field).maxConcurrent;
    for (const { method } of running.values()) if (method === field.method) room--;
    if (this.#solo instanceof Attempt && this.#isQuiet) this.#solo = undefined;
    if (!this.#solo) return room;
    return this.#solo === field && this.#isQuiet ? Math.min(room, 1) : 0;
  }

  async #round(): Promise<void> {
    // Attempts that end together then free their places for one claim, which keeps batches full.
    await new Promise(process.nextTick);
    if (this.#isReviewDue) {
      this.#isReviewDue = false;
      await this.#standing.review(this.#fields.map(({ queue }) => queue));
    }
    // The job that is to run alone has been put back, and can be taken only once that is stored.
    if (this.#solo) await this.attempts.outcomes.saved();
    const now = Date.now();
    const due = this.#fields.filter((field) => this.#nextAt(field) <= now);
    const claims = await Promise.all(due.map((field) => this.#take(field)));
    for (const [at, field] of due.entries()) this.#start(field, claims[at] ?? []);
    this.#rounds = undefined;
    this.wake();
  }

  async #take(field: Field): Promise<Valued[]> {
    const room = this.#roomFor(field);
    // News that arrives during the claim sets this again.
    field.nextAt = NEVER;
    try {
      const { taken, nextAt = NEVER } = await this.access.use((book) => {
        this.#watch(book);
        const stamp = stampFor(this.host.replicaId, ++this.#claims);
        return book.store.take(field.queue, room, stamp, Date.now());
      });
      field.nextAt = Math.min(field.nextAt, nextAt);
      return taken;
    } catch {
      this.#standing.doubt();
      field.nextAt = Date.now() + STORE_RETRY_MS;
      return [];
    }
  }

  #start(field: Field, claimed: Valued[]): void {
    const { outcomes } = this.attempts;
    const now = Date.now();
    const taken: Valued[] = [];
    for (const job of claimed) {
      if (isReadable(job.entry)) taken.push(job);
      else outcomes.save(postponed(job.entry, now + UNREADABLE_MS));
    }
    if (this.#solo === field) this.#solo = undefined;
    const needsQuiet = taken.some(({ entry }) => mustRunAlone(entry));
    if (needsQuiet && !(taken.length === 1 && this.#isQuiet)) this.#solo ??= field;
    for (const job of taken) {
      if (this.#solo || !this.#isServing) outcomes.save(putBack(job.entry, now));
      else {
        const attempt = new Attempt(job, field.method, this.#settingsOf(field));
        if (needsQuiet) this.#solo = attempt;
        field.waits.observe(Math.max(0, now - attempt.record.dueAt) / 1000);
        this.attempts.start(attempt);
      }
    }
    if (this.#solo === field) field.nextAt = 0;
  }

  #watch({ store }: JobBook): void {
    if (this.#isWatching) return;
    this.#isWatching = true;
    for (const field of this.#fields) {
      store.watch(field.queue, () => {
        field.nextAt = 0;
        this.wake();
      });
    }
  }
}
