// The admin API's routes for jobs.
import { JOB_STATUSES, type JobDetails, type JobStatus } from '@troupe/protocol/jobs/job';
import { ServeError } from '@troupe/shared/errors/serve-error';
import { type JobBook, noSuchJob } from '@troupe/store/jobs/job-book';
import { retried } from '@troupe/store/jobs/job-moves';
import { isExpired, type JobField, queueOf, toJobDetails } from '@troupe/store/jobs/job-record';
import { ENTRIES_PER_PAGE, type Entry } from '@troupe/store/jobs/job-store';
import { countParameter } from '../observe/count-parameter.js';
import type { JobKeeper } from './job-keeper.js';

const CURSOR = /^(\d{1,10})_(-?[\d.]{1,24})_([\da-z]{1,64})$/;

export interface JobPage {
  jobs: JobDetails[];
  /** Asks for the next page, if there may be one. A page before the last can be empty. */
  cursor?: string;
}

/** The last entry that a reader has had, and how far along its list that was. */
interface Bookmark extends Pick<Entry, 'time' | 'id'> {
  offset: number;
}

/** One field's jobs of one status, in the order in which they are due, began or expire. */
export async function listJobs(
  keeper: JobKeeper,
  field: JobField,
  query: URLSearchParams,
): Promise<JobPage> {
  const status = query.get('status') as JobStatus;
  if (!JOB_STATUSES.includes(status)) {
    throw new ServeError(400, `"status" must be one of ${JOB_STATUSES.join(', ')}.`);
  }
  const mark = parseCursor(query.get('cursor'));
  const limit =
    countParameter(query, 'limit', { usual: ENTRIES_PER_PAGE, most: ENTRIES_PER_PAGE }) || 1;
  let offset = mark?.offset ?? countParameter(query, 'offset', { usual: 0, most: 2 ** 31 - 1 });
  // A later page starts with the last entry of the one before.
  const size = mark ? limit + 1 : limit;
  const store = (await keeper.open())?.store;
  const read = async (): Promise<Entry[]> =>
    (await store?.list(queueOf(field), status, { offset, limit: size })) ?? [];
  const isUnread = ({ time, id }: Entry): boolean =>
    !mark || time > mark.time || (time === mark.time && id > mark.id);

  // Jobs leave the front of a list while it is read, and the rest move up. So that none is passed
  // over, go back until the page starts with an entry that the reader has had.
  let page = await read();
  for (let step = 16; mark && offset > 0 && (!page[0] || isUnread(page[0])); step *= 4) {
    offset = Math.max(0, offset - step);
    page = await read();
  }
  const unread = page.filter(isUnread);
  const jobs = unread.filter((entry) => !isExpired(entry, Date.now())).map(toJobDetails);
  const last = unread.at(-1) ?? mark;
  if (!last || page.length < size) return { jobs };
  return { jobs, cursor: `${offset + page.length - 1}_${last.time}_${last.id}` };
}

function parseCursor(cursor: string | null): Bookmark | undefined {
  if (cursor === null) return undefined;
  const [, offset, time, id] = CURSOR.exec(cursor) ?? [];
  if (!id) throw new ServeError(400, '"cursor" must be one that an earlier page gave.');
  return { offset: Number(offset), time: Number(time), id };
}

export async function getJob(keeper: JobKeeper, id: string): Promise<JobDetails> {
  return toJobDetails(await (await bookOf(keeper)).get(id));
}

export async function cancelJob(keeper: JobKeeper, id: string): Promise<JobDetails> {
  const book = await bookOf(keeper);
  return toJobDetails(await book.cancel(await book.get(id)));
}

/** `finishedAt` names the failure that the asker saw, so that asking twice retries once. */
export async function retryJob(
  keeper: JobKeeper,
  id: string,
  finishedAt: string | null,
): Promise<JobDetails> {
  const book = await bookOf(keeper);
  for (;;) {
    const entry = await book.get(id);
    const job = toJobDetails(entry);
    if (finishedAt && finishedAt !== job.finishedAt) return job;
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
