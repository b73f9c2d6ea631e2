import type { Socket } from 'node:net';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { messageOf } from '@troupe/shared/errors/thrown';
import type { Logger } from '@troupe/shared/log/logger';
import { StallWatch } from '../stall-watch.js';
import { StoreUnavailable } from '../store.js';
import { adviceOn, isRefusal } from './redis-failures.js';

export const ANSWER_TIMEOUT_MS = 2000;
const REDIAL_DELAY_MS = 250;

/** A client that never reconnects by itself, and fails its commands when it ends. */
interface Client {
  readonly stream: Socket;
  on(event: 'end', listener: () => void): unknown;
  disconnect(): void;
}

/**
 * Keeps one working connection to Redis, for ever. Each attempt makes a new client, so nothing
 * that was meant for a lost connection can reach the next, and Sentinel is asked again.
 */
export class RedisConnection<Redis extends Client> {
  readonly #watch = new StallWatch(ANSWER_TIMEOUT_MS, () => this.#lose('it does not answer'));
  #client: Redis | undefined;
  #downReason = '';
  #redialTimer: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(
    private readonly dial: () => Promise<Redis>,
    readonly label: string,
    private readonly log: Logger,
  ) {}

  /** A sentence with the cause, while there is no connection. */
  get outage(): string | undefined {
    return this.#client ? undefined : this.#describe(this.#downReason);
  }

  async open(): Promise<void> {
    try {
      this.#adopt(await this.dial());
    } catch (error) {
      const problem = messageOf(error);
      throw new OperatorError(
        `Cannot use Redis at ${this.label}: ${problem}. ${adviceOn(problem)}`,
      );
    }
  }

  /** `bytes` is the size of what `command` sends: a large value is given more time. */
  async run<Result>(bytes: number, command: (client: Redis) => Promise<Result>): Promise<Result> {
    const client = this.#client;
    if (!client) throw this.#unavailable(this.#downReason, false);
    this.#watch.asked(bytes);
    try {
      return await command(client);
    } catch (error) {
      const problem = messageOf(error);
      const maybeApplied = !isRefusal(problem);
      if (client !== this.#client) throw this.#unavailable(this.#downReason, maybeApplied);
      if (problem.includes('READONLY')) this.#lose('it has become a read-only replica');
      throw this.#unavailable(problem, maybeApplied);
    } finally {
      this.#watch.settled(bytes);
    }
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#redialTimer);
    this.#drop('this process is stopping');
  }

  #unavailable(reason: string, maybeApplied: boolean): StoreUnavailable {
    return new StoreUnavailable(this.#describe(reason), maybeApplied);
  }

  #describe(reason: string): string {
    return `Redis at ${this.label} is unavailable: ${reason.replace(/\.$/, '')}.`;
  }

  #adopt(client: Redis): void {
    this.#client = client;
    client.stream.on('data', () => this.#watch.heard());
    client.on('end', () => {
      if (client === this.#client) this.#lose('the connection closed');
    });
  }

  #drop(reason: string): void {
    const client = this.#client;
    this.#client = undefined;
    this.#downReason = reason;
    client?.disconnect();
  }

  #lose(reason: string): void {
    if (!this.#client) return;
    this.#drop(reason);
    this.log.warn(`Lost Redis at ${this.label}: ${reason}. Reconnecting until it is back.`);
    void this.#redial();
  }

  async #redial(): Promise<void> {
    try {
      const client = await this.dial();
      if (this.#closed) return client.disconnect();
      this.#adopt(client);
      this.log.info(`Redis at ${this.label} is back.`);
    } catch (error) {
      if (this.#closed) return;
      this.#downReason = messageOf(error);
      // Spread out, so that a thousand replicas do not all knock at once.
      const delayMs = REDIAL_DELAY_MS * (1 + Math.random());
      this.#redialTimer = setTimeout(() => void this.#redial(), delayMs);
    }
  }
}
