// What applications, clients and operators see of a job.

export const JOB_STATUSES = ['queued', 'running', 'succeeded', 'failed', 'cancelled'] as const;
export type JobStatus = (typeof JOB_STATUSES)[number];

/** As an `api` field would answer it: a `ServeError` as it is, and nothing of any other error. */
export interface JobError {
  status: number;
  code: string;
  message: string;
  details?: unknown;
}

/** Times are ISO 8601 text. */
export interface Job {
  id: string;
  status: JobStatus;
  /** How many attempts have begun. */
  attempts: number;
  /** What the latest attempt last gave to `run.progress`. */
  progress?: unknown;
  /** Why it failed or, while it is being retried, why its last attempt did. */
  error?: JobError;
  createdAt: string;
  /** When it may start: after a failed attempt, when it may start again. */
  dueAt: string;
  finishedAt?: string;
}

/** A job as operators see it. Its `error` has the real cause. */
export interface JobDetails extends Job {
  application: string;
  deployment: string;
  method: string;
  key?: string;
  requestId: string;
}

/** How many of one field's jobs are in each state. `queued` ones are due, and `scheduled` not yet. */
export interface JobCounts extends Record<JobStatus | 'scheduled', number> {
  application: string;
  deployment: string;
  method: string;
}

export function isFinished(status: JobStatus): boolean {
  return status !== 'queued' && status !== 'running';
}
