import { isFinished } from '@troupe/protocol/jobs/job';
import { ServeError } from '@troupe/shared/errors/serve-error';
import { METRICS } from '@troupe/shared/metrics/catalogue';
import type { Counter, Recorder } from '@troupe/shared/metrics/recorder';
import { cancelled, removed } from './job-moves.js';
import { fieldOf, isExpired, isJobId, recordOf } from './job-record.js';
import type { Entry, JobStore, Move, MoveOutcome, Unlock } from './job-store.js';

/** A watch is only a hint, so whoever waits on one also looks this often. */
export const SAFETY_POLL_MS = 2000;

/** The store does not say which of several queues was the full one. */
export function queueFull(...moves: Move[]): ServeError {
  const causes = moves.map(({ entry, maxQueued }) => {
    const { deployment, method } = fieldOf(entry.queue);
    return `${deployment}.${method} already has ${maxQueued} jobs waiting, its maxQueued`;
  });
  return new ServeError(503, `${[...new Set(causes)].join('; or ')}.`, { code: 'overloaded' });
}

export function noSuchJob(): ServeError {
  return new ServeError(404, 'There is no such job. A finished one is kept only for its keepMs.');
}

/** What replicas and the controller both do with jobs. It rejects as its store does. */
export class JobBook {
  readonly #finished = new Map<string, Counter>();

  constructor(
    readonly store: JobStore,
    private readonly recorder: Recorder,
  ) {}

  /** Makes the moves, all or none, and counts the jobs that they finish. */
  async apply(moves: readonly Move[], unlock?: Unlock): Promise<MoveOutcome> {
    const outcome = await this.store.move(moves, Date.now(), unlock);
    for (const { entry, remove } of outcome === 'done' ? moves : []) {
      if (!remove && isFinished(entry.status)) this.#counterFor(entry).inc();
    }
    return outcome;
  }

  /** Stores a new job. Gives its entry, or that of the job that already has its idempotency key. */
  async add(move: Move): Promise<Entry> {
    for (;;) {
      const outcome = await this.apply([move]);
      if (outcome === 'full') throw queueFull(move);
      // With no alias, only an earlier try whose answer was lost can have taken the id.
      if (outcome === 'done' || !move.entry.alias) return move.entry;
      const twin = await this.findTwin(move.entry);
      if (twin) return twin;
    }
  }

  /** The job that has this new entry's idempotency key. It throws if its input was another. */
  async findTwin(entry: Entry): Promise<Entry | undefined> {
    const twin = entry.alias ? await this.store.find(entry.alias) : undefined;
    if (!twin) return undefined;
    if (isExpired(twin, Date.now())) return void (await this.apply([removed(twin)]));
    return checkTwin(twin, entry);
  }

  /** Throws a 404 for an id that is unknown or has expired. */
  async get(id: string): Promise<Entry> {
    const entry = isJobId(id) ? await this.store.find(id) : undefined;
    if (!entry || isExpired(entry, Date.now())) throw noSuchJob();
    return entry;
  }

  /** Gives the job as it then is. One that has finished stays as it was. */
  async cancel(entry: Entry): Promise<Entry> {
    // Fenced, so that an attempt that begins or ends meanwhile is not left out of the record.
    for (let stored = entry; ; stored = await this.get(entry.id)) {
      if (isFinished(stored.status)) return stored;
      const move = { ...cancelled(stored, Date.now()), from: { stamp: stored.stamp } };
      if ((await this.apply([move])) === 'done') return move.entry;
    }
  }

  /** Gives the job once it has finished, or as it is when `signal` aborts. */
  async waitFor(id: string, signal?: AbortSignal): Promise<Entry> {
    let entry = await this.get(id);
    if (isFinished(entry.status) || signal?.aborted) return entry;
    let hasNews = false;
    let wake = (): void => {};
    const onNews = (): void => {
      hasNews = true;
      wake();
    };
    const stopWatching = this.store.watch(id, onNews);
    const poll = setInterval(onNews, SAFETY_POLL_MS);
    signal?.addEventListener('abort', onNews);
    try {
      while (!isFinished(entry.status) && !signal?.aborted) {
        if (!hasNews) await new Promise<void>((resolve) => (wake = resolve));
        hasNews = false;
        entry = await this.get(id).catch((error: unknown) => {
          // The job outlasts an outage of the store, and so does the wait.
          if (error instanceof ServeError) throw error;
          return entry;
        });
      }
      return entry;
    } finally {
      stopWatching();
      clearInterval(poll);
      signal?.removeEventListener('abort', onNews);
    }
  }

  #counterFor({ queue, status }: Entry): Counter {
    const name = `${status} ${queue}`;
    const counter =
      this.#finished.get(name) ??
      this.recorder.counter(METRICS.jobsFinished, { ...fieldOf(queue), status });
    this.#finished.set(name, counter);
    return counter;
  }
}

/** Gives `twin`, unless the entry that repeats its idempotency key has another input. */
export function checkTwin(twin: Entry, entry: Entry): Entry {
  if (recordOf(twin).fingerprint === recordOf(entry).fingerprint) return twin;
  const message = 'This idempotency key has already been used, with another input.';
  throw new ServeError(422, message, { code: 'idempotency_key_reused' });
}
