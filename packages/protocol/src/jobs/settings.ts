export interface JobOptions {
  /** Further attempts after a throw, a timeout or a lost replica. Default 3. A 4xx is final. */
  retries?: number;
  /** Before the first retry. It doubles, with jitter, up to 5 minutes. Default 1000. */
  backoffMs?: number;
  /** For one attempt. Then `context().signal` aborts. Default 3600000. */
  timeoutMs?: number;
  /**
   * Attempts at once on one replica. Default 1. An actor runs one for each key, and by default
   * as many keys as its `maxOngoingRequests`.
   */
  maxConcurrent?: number;
  /** Jobs that wait, due or not. Past it, a submission gets 503. Default 100000. */
  maxQueued?: number;
  /** How long a finished job, its result and its idempotency key are kept. Default 86400000. */
  keepMs?: number;
}

export type JobSettings = Required<JobOptions>;

/** A deployment's job fields, by name. */
export type JobFields = Record<string, JobSettings>;

/** For an input, and for a result, once encoded. */
export const MAX_JOB_VALUE_BYTES = 16 * 2 ** 20;
export const MAX_JOB_NAME_LENGTH = 64;

export function withJobDefaults(options: JobOptions, maxConcurrent: number): JobSettings {
  return {
    retries: options.retries ?? 3,
    backoffMs: options.backoffMs ?? 1000,
    timeoutMs: options.timeoutMs ?? 3_600_000,
    maxConcurrent: options.maxConcurrent ?? maxConcurrent,
    maxQueued: options.maxQueued ?? 100_000,
    keepMs: options.keepMs ?? 86_400_000,
  };
}

export function jobField(fields: JobFields | undefined, name: string): JobSettings | undefined {
  return fields && Object.hasOwn(fields, name) ? fields[name] : undefined;
}
