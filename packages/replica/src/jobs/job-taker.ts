import { isFinished, JOB_STATUSES } from '@troupe/protocol/jobs/job';
import type { JobSettings } from '@troupe/protocol/jobs/settings';
import { METRICS } from '@troupe/shared/metrics/catalogue';
import type { Histogram } from '@troupe/shared/metrics/recorder';
import { type JobBook, SAFETY_POLL_MS } from '@troupe/store/jobs/job-book';
import { mustRunAlone, putBack } from '@troupe/store/jobs/job-moves';
import { queueOf } from '@troupe/store/jobs/job-record';
import { entriesOf, holderOf, stampFor, type Valued } from '@troupe/store/jobs/job-store';
import type { InstanceHost } from '../instances/instances.js';
import { Attempt } from './attempt.js';
import type { BookAccess } from './book-access.js';
import type { RunningAttempts } from './running-attempts.js';

const NEVER = Number.POSITIVE_INFINITY;
const RETRY_MS = 250;
/** A claim whose answer was lost may still take effect, so it is looked for this long after. */
const DOUBT_MS = 30_000;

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
  #isServing = false;
  #isWatching = false;
  #rounds: Promise<void> | undefined;
  #alarm: NodeJS.Timeout | undefined;
  #claims = 0;
  #doubtUntil = 0;
  #looksForStrays = false;
  /** The field whose next job waits for the other attempts to end, or the attempt that runs alone. */
  #solo: Field | Attempt | undefined;

  constructor(
    private readonly host: InstanceHost,
    private readonly access: BookAccess,
    private readonly attempts: RunningAttempts,
  ) {
    const { application, deployment, recorder, spec } = host;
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
    const waitMs = nextAt - Date.now();
    if (waitMs > SAFETY_POLL_MS) return;
    if (waitMs > 0) this.#alarm = setTimeout(() => this.wake(), waitMs).unref();
    else this.#rounds = this.#round();
  }

  #poll(): void {
    this.#looksForStrays = performance.now() < this.#doubtUntil;
    for (const field of this.#fields) field.nextAt = 0;
    this.wake();
  }

  #nextAt(field: Field): number {
    return this.#roomFor(field) > 0 ? field.nextAt : NEVER;
  }

  #settingsOf({ method }: Field): JobSettings {
    return this.host.spec.jobs?.[method] as JobSettings;
  }

  #roomFor(field: Field): number {
    const { running } = this.attempts;
    if (!this.#isServing) return 0;
    if (running.size === 0 && this.#solo instanceof Attempt) this.#solo = undefined;
    if (this.#solo) return this.#solo === field && running.size === 0 ? 1 : 0;
    let room = this.#settingsOf(field).maxConcurrent;
    for (const { method } of running.values()) if (method === field.method) room--;
    return room;
  }

  async #round(): Promise<void> {
    // Attempts that end together then free their places for one claim, which keeps batches full.
    await new Promise(process.nextTick);
    // The job that is to run alone has been put back, and can be taken only once that is stored.
    if (this.#solo) await Promise.all(this.attempts.saving.values());
    const now = Date.now();
    const due = this.#fields.filter((field) => this.#nextAt(field) <= now);
    const claims = await Promise.all(due.map((field) => this.#take(field)));
    for (const [at, field] of due.entries()) this.#start(field, claims[at] ?? []);
    if (this.#looksForStrays)
      await this.access.use((book) => this.#putBackStrays(book)).catch(() => {});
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
      this.#doubtUntil = performance.now() + DOUBT_MS;
      field.nextAt = Date.now() + RETRY_MS;
      return [];
    }
  }

  #start(field: Field, taken: Valued[]): void {
    if (this.#solo === field) this.#solo = undefined;
    const needsQuiet = taken.some(({ entry }) => mustRunAlone(entry));
    const isQuiet = taken.length === 1 && this.attempts.running.size === 0;
    if (needsQuiet && !isQuiet) this.#solo ??= field;
    const now = Date.now();
    for (const job of taken) {
      if (this.#solo || !this.#isServing) this.attempts.save(putBack(job.entry, now));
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

  /** Nobody else would ever free a job that is claimed in this living replica's name. */
  async #putBackStrays({ store }: JobBook): Promise<void> {
    const { running, saving } = this.attempts;
    const held = new Set([...saving.keys(), ...[...running.values()].map(({ entry }) => entry.id)]);
    for (const { queue } of this.#fields) {
      for await (const entry of entriesOf(store, queue, 'running')) {
        const isStray = holderOf(entry) === this.host.replicaId && !held.has(entry.id);
        if (isStray) this.attempts.save(putBack(entry, Date.now()));
      }
    }
    this.#looksForStrays = false;
  }
}
