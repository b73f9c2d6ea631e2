import { isFinished, type JobCounts, type JobDetails } from '@troupe/protocol/jobs/job';
import { get, pathOf } from '../data/admin-api.js';

const SHOWN_JOBS = 25;

export const COLUMNS = [
  'queued',
  'scheduled',
  'running',
  'succeeded',
  'failed',
  'cancelled',
] as const;
export type Column = (typeof COLUMNS)[number];

/** One count in the table, and so the jobs behind it. */
export interface Choice {
  field: string;
  column: Column;
}

export interface JobsView {
  fields: JobCounts[];
  listed?: Choice & { jobs: JobDetails[]; total: number };
}

export function nameOf({ deployment, method }: JobCounts): string {
  return `${deployment}.${method}`;
}

/** An application's counts, and the jobs that were picked or else those that most need a look. */
export async function loadJobs(
  application: string,
  picked?: Choice,
  shown?: Choice,
): Promise<JobsView> {
  const all = await get<{ fields: JobCounts[] }>('jobs');
  const fields = all.fields.filter((field) => field.application === application);
  const urgent = mostUrgent(fields);
  // Quick jobs would make the list jump about, so only a failure takes the place of what is shown.
  const choice = picked ?? (urgent?.column === 'failed' ? urgent : (shown ?? urgent));
  const counts = fields.find((field) => nameOf(field) === choice?.field);
  if (!choice || !counts) return { fields };
  const { field, column } = choice;
  const jobs = await listJobs(counts, column);
  return { fields, listed: { field, column, jobs, total: counts[column] } };
}

function mostUrgent(fields: readonly JobCounts[]): Choice | undefined {
  for (const column of ['failed', 'running', 'queued', 'scheduled'] as const) {
    const field = fields.find((counts) => counts[column] > 0);
    if (field) return { field: nameOf(field), column };
  }
  return undefined;
}

/** The latest of those that have finished, and the earliest of the others. */
async function listJobs(counts: JobCounts, column: Column): Promise<JobDetails[]> {
  const limit = Math.min(counts[column], SHOWN_JOBS);
  if (limit === 0) return [];
  const status = column === 'scheduled' ? 'queued' : column;
  // Jobs that are not yet due follow the due ones on the same list.
  const first = column === 'scheduled' ? counts.queued : 0;
  const offset = isFinished(status) ? counts[column] - limit : first;
  const path = pathOf('jobs', counts.application, counts.deployment, counts.method);
  const query = { status, offset: `${offset}`, limit: `${limit}` };
  const { jobs } = await get<{ jobs: JobDetails[] }>(path, query);
  return isFinished(status) ? jobs.reverse() : jobs;
}
