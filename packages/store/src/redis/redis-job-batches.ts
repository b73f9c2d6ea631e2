import { StoreUnavailable } from '../store.js';
import type { RedisConnection } from './redis-connection.js';
import type { Client } from './redis-dial.js';
import { JOBS_SCRIPT } from './redis-jobs-script.js';

/** Redis serves nobody else while a script runs, so one script does only so much. */
const MAX_BATCH_OPERATIONS = 128;
const MAX_BATCH_BYTES = 1024 * 1024;
/** The prefix and the JSON come before any bytes. */
const LEADING_ARGUMENTS = 2;

/** An operation's reply, and else why it failed. */
type Outcome = [reply: unknown, problem?: Buffer];
type JobsClient = Client & { jobsBuffer?(args: unknown[]): Promise<Outcome[]> };

interface Operation {
  /** Its name and parameters. They refer to `blobs` by position, from 1. */
  given: object;
  blobs: Buffer[];
  resolve(reply: never): void;
  reject(error: unknown): void;
}

/**
 * Runs operations of the jobs script in order. Those that wait while one script is out go in the
 * next together, and so share a round trip and a flush to disk, but never a failure of their own.
 */
export class RedisJobBatches {
  readonly #waiting: Operation[] = [];
  #isSending = false;

  constructor(
    private readonly connection: RedisConnection<JobsClient>,
    private readonly prefix: string,
  ) {}

  add<Reply>(given: object, blobs: Buffer[] = []): Promise<Reply> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ given, blobs, resolve, reject });
      if (!this.#isSending) void this.#sendAll();
    });
  }

  async #sendAll(): Promise<void> {
    this.#isSending = true;
    do {
      // A job's end and the claim of the next come in one turn of the loop.
      await new Promise(setImmediate);
      await this.#sendBatch();
    } while (this.#waiting.length > 0);
    this.#isSending = false;
  }

  async #sendBatch(): Promise<void> {
    const steps: object[] = [];
    const blobs: Buffer[] = [];
    let bytes = 0;
    for (const operation of this.#waiting) {
      if (steps.length === MAX_BATCH_OPERATIONS || bytes >= MAX_BATCH_BYTES) break;
      steps.push([LEADING_ARGUMENTS + blobs.length, operation.given]);
      for (const blob of operation.blobs) {
        blobs.push(blob);
        bytes += blob.length;
      }
    }
    const batch = this.#waiting.splice(0, steps.length);
    try {
      const outcomes = await this.connection.run(bytes, (client) => {
        if (!client.jobsBuffer) client.defineCommand('jobs', { lua: JOBS_SCRIPT, numberOfKeys: 0 });
        return client.jobsBuffer?.([this.prefix, JSON.stringify(steps), ...blobs]) as Promise<
          Outcome[]
        >;
      });
      for (const [at, [reply, problem]] of outcomes.entries()) {
        if (problem) batch[at]?.reject(this.#errorFor(problem));
        else batch[at]?.resolve(reply as never);
      }
    } catch (error) {
      for (const { reject } of batch) reject(error);
    }
  }

  #errorFor(problem: Buffer): StoreUnavailable {
    const message = `Redis at ${this.connection.label} failed an operation on jobs: ${problem}`;
    return new StoreUnavailable(message, true);
  }
}
