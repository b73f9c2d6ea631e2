import { StoreUnavailable } from '../store.js';
import type { RedisConnection } from './redis-connection.js';
import type { Client } from './redis-dial.js';
import { JOBS_SCRIPT } from './redis-jobs-script.js';

/** Redis serves nobody else while a script runs. Larger ones also leave this process idle. */
const MAX_BATCH_OPERATIONS = 16;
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
 * Runs operations of the jobs script in order. Those that wait while a script is out go in the next
 * together, and so share a flush to disk, but never a failure of their own. A full batch does not
 * wait, so under load Redis and this process work at the same time.
 */
export class RedisJobBatches {
  #waiting: Operation[] = [];
  #bytes = 0;
  #unanswered = 0;

  constructor(
    private readonly connection: RedisConnection<JobsClient>,
    private readonly prefix: string,
  ) {}

  add<Reply>(given: object, blobs: Buffer[] = []): Promise<Reply> {
    return new Promise((resolve, reject) => {
      if (this.#waiting.push({ given, blobs, resolve, reject }) === 1) this.#sendSoon();
      for (const blob of blobs) this.#bytes += blob.length;
      const isFull = this.#waiting.length >= MAX_BATCH_OPERATIONS || this.#bytes >= MAX_BATCH_BYTES;
      if (isFull) void this.#send();
    });
  }

  /** Not at once, since a job's end and the claim of the next come in one turn of the loop. */
  #sendSoon(): void {
    if (this.#unanswered === 0) setImmediate(() => void this.#send());
  }

  async #send(): Promise<void> {
    const [batch, bytes] = [this.#waiting, this.#bytes];
    if (batch.length === 0) return;
    [this.#waiting, this.#bytes] = [[], 0];
    const blobs: Buffer[] = [];
    const steps = batch.map((operation) => {
      const step = [LEADING_ARGUMENTS + blobs.length, operation.given];
      for (const blob of operation.blobs) blobs.push(blob);
      return step;
    });
    this.#unanswered++;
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
    this.#unanswered--;
    if (this.#waiting.length > 0) this.#sendSoon();
  }

  #errorFor(problem: Buffer): StoreUnavailable {
    const message = `Redis at ${this.connection.label} failed an operation on jobs: ${problem}`;
    return new StoreUnavailable(message, true);
  }
}
