import type { Job } from '@troupe/protocol/jobs/job';
import { ServeError } from '@troupe/shared/errors/serve-error';
import { Exchange } from './exchange.js';
import type { Settings } from './options.js';
import { readResult } from './read-result.js';

/** A job, from outside. An id that is unknown or has expired is a 404 `ServeError`. */
export interface ClientJob<Result> {
  get(): Promise<Job>;
  /** Waits for the job, and gives its result or throws its error. Giving up leaves it running. */
  result(): Promise<Result>;
  /** A job that has finished stays as it was. */
  cancel(): Promise<Job>;
}

const UNFINISHED = 202;
/** Under the 30 s after which many gateways give up on a quiet request. */
const WAIT_HEADERS = { prefer: 'wait=25' };
/** The least time from one request to the next, for a server that declines to wait. It doubles. */
const FIRST_INTERVAL_MS = 100;
const LONGEST_INTERVAL_MS = 2000;
/** How long `result()` goes on asking a server that cannot answer. */
const OUTAGE_MS = 30_000;

export function followJob(
  base: string,
  settings: Settings,
  field: string,
  id: string,
): ClientJob<unknown> {
  // A URL drops an empty segment or one of dots, and the request would reach some other route.
  if (typeof id !== 'string' || /^\.{0,2}$/.test(id)) {
    throw new TypeError(`$job() takes a field's name and a job's id, not ${JSON.stringify(id)}.`);
  }
  const path = [field, id];
  return {
    get: () => ask(new Exchange(base, settings), 'GET', path),
    cancel: () => ask(new Exchange(base, settings), 'DELETE', path),
    result() {
      const exchange = new Exchange(base, settings);
      return exchange.inTime(() => waitForResult(exchange, path));
    },
  };
}

async function ask(exchange: Exchange, method: string, path: string[]): Promise<Job> {
  return (await readResult(await exchange.send(method, path), exchange)) as Job;
}

async function waitForResult(exchange: Exchange, path: string[]): Promise<unknown> {
  let outageBegan: number | undefined;
  for (let intervalMs = FIRST_INTERVAL_MS; ; ) {
    const askedAt = performance.now();
    try {
      const response = await exchange.send('GET', [...path, 'result'], WAIT_HEADERS);
      const value = await readResult(response, exchange);
      if (response.status !== UNFINISHED) return value;
      outageBegan = undefined;
    } catch (error) {
      outageBegan ??= performance.now();
      const isTooLong = performance.now() - outageBegan > OUTAGE_MS;
      if (isTooLong || !(await isOutage(error, exchange, path))) throw error;
    }
    await pause(askedAt + intervalMs - performance.now(), exchange.signal);
    intervalMs = Math.min(2 * intervalMs, LONGEST_INTERVAL_MS);
  }
}

/** A 502, 503 or 504 may also be how the job itself failed. Only the job's record can tell. */
async function isOutage(error: unknown, exchange: Exchange, path: string[]): Promise<boolean> {
  if (!(error instanceof ServeError) || ![502, 503, 504].includes(error.status)) return false;
  if (exchange.signal.aborted || error.code === 'unexpected_response') return false;
  const job = await ask(exchange, 'GET', path).catch(() => undefined);
  return !(job?.status === 'failed' && job.error?.code === error.code);
}

/** Ends early if `signal` aborts, so that no timer keeps a process alive. */
function pause(ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(end, Math.max(0, ms));
    signal.addEventListener('abort', end);
    function end(): void {
      clearTimeout(timer);
      signal.removeEventListener('abort', end);
      resolve();
    }
  });
}
