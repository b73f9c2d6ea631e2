import { inspect, types } from 'node:util';
import type { Job } from '@troupe/protocol/jobs/job';
import type { JobOptions } from '@troupe/protocol/jobs/settings';
import { type JobMark, mark } from '../marks.js';
import { jobHost } from './host.js';

/** One attempt at a job. */
export interface JobRun {
  readonly id: string;
  /** Counts from 1. */
  readonly attempt: number;
  /** Sets the job's `progress`: a JSON value of up to 16 KiB. It is saved within about 100 ms. */
  progress(value: unknown): void;
}

export interface SubmitOptions {
  /** Starts it no sooner than this from now. Not together with `at`. */
  delayMs?: number;
  /** Starts it no sooner than this: a date, ISO 8601 text, or milliseconds since 1970. */
  at?: Date | string | number;
  /** Submitting again with the same key and input gives the same job, for as long as it is kept. */
  idempotencyKey?: string;
}

/** Submits a job, and resolves once it is stored. */
export type JobFunction<Input, Result, This = unknown> = ((
  this: This,
  ...args: undefined extends Input
    ? [input?: Input, options?: SubmitOptions]
    : [input: Input, options?: SubmitOptions]
) => Promise<Job>) & {
  /** Carries the type only. */
  readonly '~result': Result;
};

/** The most that a timer can wait. */
const MAX_TIMER_MS = 2 ** 31 - 1;
const TEN_YEARS_MS = 3653 * 86_400_000;
const RANGES: Record<keyof JobOptions, [least: number, most: number]> = {
  retries: [0, 1_000_000],
  backoffMs: [0, 300_000],
  timeoutMs: [1, MAX_TIMER_MS],
  maxConcurrent: [1, 10_000],
  maxQueued: [1, 1_000_000_000],
  keepMs: [0, TEN_YEARS_MS],
};

/**
 * Makes a field whose calls are stored, and then run at least once by any replica of its
 * deployment. It is private to the application until `api(...)` wraps it.
 */
export function job<Input, Result, This = unknown>(
  handler: (this: This, input: Input, run: JobRun) => Result | PromiseLike<Result>,
): JobFunction<Input, Result>;
/** The same, with options. */
export function job<Input, Result, This = unknown>(
  options: JobOptions,
  handler: (this: This, input: Input, run: JobRun) => Result | PromiseLike<Result>,
): JobFunction<Input, Result>;
export function job(first: unknown, second?: unknown): unknown {
  const [options, handler] = second === undefined ? [{}, first] : [first, second];
  if (typeof handler !== 'function' || typeof options !== 'object' || options === null) {
    throw new TypeError('job() takes a function, or options and then a function.');
  }
  if (types.isGeneratorFunction(handler)) {
    throw new TypeError('A job cannot be a generator. Report as it goes with run.progress().');
  }
  checkOptions(options);
  const definition = { options, handler } as JobMark;
  async function submit(this: unknown, input: unknown, when?: SubmitOptions): Promise<Job> {
    return await jobHost().submit(definition, this, input, when);
  }
  return mark(submit, 'job', definition);
}

function checkOptions(options: object): void {
  for (const [name, value] of Object.entries(options)) {
    if (!Object.hasOwn(RANGES, name)) {
      throw new TypeError(
        `job() has no option "${name}". It has ${Object.keys(RANGES).join(', ')}.`,
      );
    }
    const [least, most] = RANGES[name as keyof JobOptions];
    if (value === undefined || (Number.isInteger(value) && value >= least && value <= most))
      continue;
    throw new RangeError(
      `job()'s ${name} must be a whole number from ${least} to ${most}, not ${inspect(value)}.`,
    );
  }
}
