// The admin API's routes for jobs.
import { JOB_STATUSES, type JobDetails, type JobStatus } from '@troupe/protocol/jobs/job';
import { ServeError } from '@troupe/shared/errors/serve-error';
import { type JobBook, noSuchJob } from '@troupe/store/jobs/job-book';
import { retried } from '@troupe/store/jobs/job-moves';
import { isExpired, type JobField, queueOf, toJobDetails } from '@troupe/store/jobs/job-record';
import { ENTRIES_PER_PAGE } from '@troupe/store/jobs/job-store';
import { countParameter } from '../observe/count-parameter.js';
import type { JobKeeper } from './job-keeper.js';

/** One field's jobs of one status, in the order in which they are due, began or expire. */
export async function listJobs(
  keeper: JobKeeper,
  field: JobField,
  query: URLSearchParams,
): Promise<{ jobs: JobDetails[]; next?: number }> {
  const status = query.get('status') as JobStatus;
  if (!JOB_STATUSES.includes(status)) {
    throw new ServeError(400, `status must be one of ${JOB_STATUSES.join(', ')}.`);
  }
  const offset = countParameter(query, 'offset', { usual: 0, most: 2 ** 31 - 1 });
  const limit =
    countParameter(query, 'limit', { usual: ENTRIES_PER_PAGE, most: ENTRIES_PER_PAGE }) || 1;
  const page =
    (await (await keeper.open())?.store.list(queueOf(field), status, { offset, limit })) ?? [];
  const jobs = page.filter((entry) => !isExpired(entry, Date.now())).map(toJobDetails);
  return { jobs, ...(page.length === limit && { next: offset + limit }) };
}

export async function getJob(keeper: JobKeeper, id: string): Promise<JobDetails> {
  return toJobDetails(await (await bookOf(keeper)).get(id));
}

export async function cancelJob(keeper: JobKeeper, id: string): Promise<JobDetails> {
  const book = await bookOf(keeper);
  return toJobDetails(await book.cancel(await book.get(id)));
}

export async function retryJob(keeper: JobKeeper, id: string): Promise<JobDetails> {
  const book = await bookOf(keeper);
  for (;;) {
    const entry = await book.get(id);
    if (entry.status !== 'failed' && entry.status !== 'cancelled') {
      const message = `Only a failed or cancelled job can be retried. This one's status is ${entry.status}.`;
      throw new ServeError(409, message);
    }
    const move = retried(entry, Date.now());
    if ((await book.apply([move])) === 'done') return toJobDetails(move.entry);
  }
}

async function bookOf(keeper: JobKeeper): Promise<JobBook> {
  const book = await keeper.open();
  if (!book) throw noSuchJob();
  return book;
}
