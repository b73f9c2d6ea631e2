import { OperatorError } from '@troupe/shared/errors/operator-error';
import { ServeError } from '@troupe/shared/errors/serve-error';
import { JobBook } from '@troupe/store/jobs/job-book';
import { StoreFull, StoreUnavailable } from '@troupe/store/store';
import type { InstanceHost } from '../instances/instances.js';

const WARNING_PERIOD_MS = 5000;

/** Opens the store's jobs on first use, and turns its failures into what callers may be told. */
export class BookAccess {
  #book: JobBook | undefined;
  #warnedAt = Number.NEGATIVE_INFINITY;

  constructor(private readonly host: InstanceHost) {}

  get opened(): JobBook | undefined {
    return this.#book;
  }

  async open(): Promise<JobBook> {
    this.#book ??= new JobBook(await (await this.host.store()).jobs(), this.host.recorder);
    return this.#book;
  }

  async use<Result>(work: (book: JobBook) => Promise<Result>): Promise<Result> {
    try {
      return await work(this.#book ?? (await this.open()));
    } catch (error) {
      throw error instanceof OperatorError ? this.#disclose(error) : error;
    }
  }

  /** The store's own message names its address, so that goes only to the log. */
  #disclose(error: OperatorError): ServeError {
    const now = performance.now();
    if (now - this.#warnedAt > WARNING_PERIOD_MS) {
      this.#warnedAt = now;
      this.host.log.warn(`Jobs cannot be stored or started for now. ${error.message}`);
    }
    if (error instanceof StoreFull) {
      return new ServeError(503, 'The store that holds jobs is full. Nothing was changed.');
    }
    return error instanceof StoreUnavailable && error.maybeApplied
      ? new ServeError(502, 'The store that holds jobs did not answer. A change may be saved.')
      : new ServeError(503, 'The store that holds jobs cannot be reached. Nothing was changed.');
  }
}
