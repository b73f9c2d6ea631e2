import { messageOf } from '@troupe/shared/errors/thrown';
import type { Fault } from '../fault.js';
import { StoreFull, StoreUnavailable } from '../store.js';
import type { RedisConnection } from './redis-connection.js';
import type { Client } from './redis-dial.js';
import {
  type Change,
  type ChangeResult,
  type KeyNames,
  NO_ROOM,
  type ScriptResult,
  scriptArguments,
} from './redis-script.js';

/** Redis serves nobody else while a script runs, so one script does only so much. */
const MAX_BATCH_CHANGES = 256;
const MAX_BATCH_BYTES = 1024 * 1024;

interface Waiter {
  resolve(result: ChangeResult): void;
  reject(error: unknown): void;
}

/** Sends the changes of one loop turn to Redis as one script. Each has its own outcome. */
export class RedisBatches {
  readonly #fullMessage: string;
  #changes: Change[] = [];
  #waiters: Waiter[] = [];
  #bytes = 0;

  constructor(
    private readonly connection: RedisConnection<Client>,
    private readonly names: KeyNames,
    private readonly fault: Fault,
  ) {
    this.#fullMessage =
      `Redis at ${connection.label} is full (OOM: it has reached maxmemory), so no release can ` +
      "be uploaded and no actor's state can grow. Raise maxmemory, or make room with " +
      'troupe delete --purge.';
  }

  add(change: Change): Promise<ChangeResult> {
    return new Promise((resolve, reject) => {
      if (this.#changes.push(change) === 1) setImmediate(() => this.flush());
      this.#waiters.push({ resolve, reject });
      if (typeof change.argument === 'object') this.#bytes += change.argument.length;
      if (this.#changes.length >= MAX_BATCH_CHANGES || this.#bytes >= MAX_BATCH_BYTES) this.flush();
    });
  }

  flush(): void {
    if (this.#changes.length === 0) return;
    const args = scriptArguments(this.#changes, this.names);
    const waiters = this.#waiters;
    this.connection
      .run(this.#bytes, (client) => client.applyChangesBuffer(args))
      .then(
        (result) => this.#answer(waiters, result),
        (error: unknown) => this.#fail(waiters, error),
      );
    this.#changes = [];
    this.#waiters = [];
    this.#bytes = 0;
  }

  #answer(waiters: readonly Waiter[], [isFull, results]: ScriptResult): void {
    if (isFull) this.fault.failed(this.#fullMessage);
    else this.fault.succeeded();
    for (const [index, result] of results.entries()) {
      const [, , problem] = result;
      if (problem) waiters[index]?.reject(this.#errorFor(problem.toString()));
      else waiters[index]?.resolve(result);
    }
  }

  #errorFor(problem: string): StoreUnavailable {
    if (problem === NO_ROOM) return new StoreFull(this.#fullMessage);
    const message = `Redis at ${this.connection.label} failed a change: ${problem}`;
    return new StoreUnavailable(message, true);
  }

  #fail(waiters: readonly Waiter[], error: unknown): void {
    // The connection reports its own loss. This is a Redis that answers, and refuses to write.
    if (!this.connection.outage) this.fault.failed(messageOf(error));
    for (const waiter of waiters) waiter.reject(error);
  }
}
