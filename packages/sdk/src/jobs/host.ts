import type { Job } from '@troupe/protocol/jobs/job';
import type { JobMark } from '../marks.js';

/** Follows any job of the application. An id that is unknown or has expired is a 404 `ServeError`. */
export interface Jobs {
  get(id: string): Promise<Job>;
  /**
   * Waits for the job, and gives its result or throws its error. It stops waiting when `signal`
   * aborts or the running call is cancelled.
   */
  result<Result = unknown>(id: string, options?: { signal?: AbortSignal }): Promise<Result>;
  /** A running attempt's signal aborts. A job that has finished stays as it was. */
  cancel(id: string): Promise<Job>;
}

/** What jobs need from the replica that they run in. */
export interface JobHost extends Jobs {
  submit(job: JobMark, receiver: unknown, input: unknown, options: unknown): Promise<Job>;
}

// On a global, because a CommonJS application loads a second copy of this module.
const HOST = Symbol.for('troupe.jobs');
const globals = globalThis as { [HOST]?: JobHost };

export function provideJobHost(host: JobHost): void {
  globals[HOST] = host;
}

export function jobHost(): JobHost {
  if (globals[HOST]) return globals[HOST];
  throw new Error(
    'Jobs work only in a running application that has a job() as a public field of a deployment, ' +
      'and not in a constructor. In a test, start it with serve() from troupe-serve/testing.',
  );
}

export const jobs: Jobs = {
  get: async (id) => await jobHost().get(id),
  result: async (id, options) => await jobHost().result(id, options),
  cancel: async (id) => await jobHost().cancel(id),
};
