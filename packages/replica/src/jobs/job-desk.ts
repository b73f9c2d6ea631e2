import { decodeValue } from '@troupe/protocol/codec/codec';
import { isFinished, type Job } from '@troupe/protocol/jobs/job';
import { actorName } from '@troupe/router/handle-call';
import type { Jobs } from '@troupe/sdk/jobs/host';
import { scopeStorage } from '@troupe/sdk/scope';
import { ServeError } from '@troupe/shared/errors/serve-error';
import { checkTwin, type JobBook, noSuchJob } from '@troupe/store/jobs/job-book';
import { cancelled } from '@troupe/store/jobs/job-moves';
import { errorOf, fieldOf, recordOf, toJob } from '@troupe/store/jobs/job-record';
import type { Entry } from '@troupe/store/jobs/job-store';
import type { WorkScope } from '../calls/work-scope.js';
import type { BookAccess } from './book-access.js';
import type { Outbox } from './outbox.js';
import { prepare, type Request, type Target } from './submission.js';

const currentScope = (): WorkScope | undefined => scopeStorage.getStore() as WorkScope | undefined;

/** Submits and follows jobs for the code of one replica. In an actor's call, through its outbox. */
export class JobDesk implements Jobs {
  readonly outboxes = new WeakMap<WorkScope, Outbox>();

  constructor(
    private readonly application: string,
    private readonly access: BookAccess,
  ) {}

  async submit(target: Target, request: Request, isDetached = false): Promise<Job> {
    const prepared = prepare(target, request, currentScope());
    const outbox = isDetached ? undefined : this.#outbox;
    prepared.catch(() => {});
    if (!outbox) return toJob(await this.#change(async (book) => book.add(await prepared)));
    return await outbox.inTurn(async () => {
      const move = await prepared;
      const { entry } = move;
      const pending = outbox.withAlias(entry.alias)?.entry;
      const twin = pending
        ? checkTwin(pending, entry)
        : await this.access.use((book) => book.findTwin(entry));
      if (!twin) outbox.put(move);
      return toJob(twin ?? entry);
    });
  }

  async get(id: string): Promise<Job> {
    return toJob(await this.find(id));
  }

  async cancel(id: string): Promise<Job> {
    const outbox = this.#outbox;
    if (!outbox) return toJob(await this.#change(async (book) => book.cancel(await this.find(id))));
    return await outbox.inTurn(async () => {
      const entry = await this.find(id);
      // A reminder that sets its actor's next one may cancel "the pending one", which is itself.
      if (isFinished(entry.status) || id === outbox.ownJob) return toJob(entry);
      const move = cancelled(entry, Date.now());
      outbox.put(move);
      return toJob(move.entry);
    });
  }

  async result<Result>(id: string, { signal }: { signal?: AbortSignal } = {}): Promise<Result> {
    const scope = currentScope();
    let entry = await this.find(id);
    if (!isFinished(entry.status)) {
      refuseDeadlock(entry, scope);
      await this.#sendEarly(id);
      const signals = [signal, scope?.context.signal].filter((each) => each !== undefined);
      const stop = AbortSignal.any(signals);
      entry = await this.wait(id, stop);
      if (!isFinished(entry.status)) throw stop.reason;
    }
    return (await this.outcomeOf(entry)) as Result;
  }

  /** Another application's job is as unknown as one that never was. */
  async find(id: string): Promise<Entry> {
    const entry = this.#outbox?.get(id)?.entry ?? (await this.access.use((book) => book.get(id)));
    if (fieldOf(entry.queue).application !== this.application) throw noSuchJob();
    return entry;
  }

  wait(id: string, signal: AbortSignal): Promise<Entry> {
    return this.access.use((book) => book.waitFor(id, signal));
  }

  /** The result of a finished job. It throws the error of one that failed or was cancelled. */
  async outcomeOf(entry: Entry): Promise<unknown> {
    if (entry.status === 'failed') throw errorOf(recordOf(entry));
    if (entry.status === 'cancelled') {
      throw new ServeError(409, 'The job was cancelled.', { code: 'cancelled' });
    }
    const found = await this.access.use((book: JobBook) => book.store.findWithValue(entry.id));
    if (!found) throw noSuchJob();
    return decodeValue(found.value);
  }

  get #outbox(): Outbox | undefined {
    const scope = currentScope();
    const outbox = scope && this.outboxes.get(scope);
    return outbox?.isOpen ? outbox : undefined;
  }

  /** A change that goes with no commit must not act on an actor's state that is not yet on disk. */
  async #change<Result>(work: (book: JobBook) => Promise<Result>): Promise<Result> {
    const gate = currentScope()?.gate;
    if (gate) await gate;
    return await this.access.use(work);
  }

  /** A job that its submitter waits for cannot also wait for the submitter's commit. */
  async #sendEarly(id: string): Promise<void> {
    const outbox = this.#outbox;
    await outbox?.inTurn(async () => {
      const move = outbox.get(id);
      if (!move) return;
      await this.#change((book) => book.add(move));
      outbox.remove(id);
    });
  }
}

function refuseDeadlock(entry: Entry, scope: WorkScope | undefined): void {
  const { deployment } = fieldOf(entry.queue);
  const { key = '' } = recordOf(entry);
  if (!entry.lane || !scope?.heldActors?.includes(actorName(deployment, key))) return;
  const message =
    `A call of an actor of ${deployment} waits for a job of that same actor, which can run only ` +
    'after the call. Return the job, and let the caller wait for it.';
  throw new ServeError(508, message, { code: 'actor_reentry' });
}
