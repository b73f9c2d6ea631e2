import { messageOf } from '@troupe/shared/errors/thrown';
import { createLogger, type Logger } from '@troupe/shared/log/logger';
import { Topics } from '../jobs/topics.js';
import { RedisConnection } from './redis-connection.js';
import type { Client } from './redis-dial.js';

const REOPEN_DELAY_MS = 1000;
/** A subscriber only listens, so without a ping it would never notice that its server had gone. */
const PING_PERIOD_MS = 5000;

/** Redis channels, on a connection of their own that opens with the first watch. */
export class RedisTopics {
  readonly #topics = new Topics((topic, isWatched) => this.#change(topic, isWatched));
  readonly #connection: RedisConnection<Client>;
  #timer: NodeJS.Timeout | undefined;
  #state: 'unopened' | 'open' | 'closed' = 'unopened';
  #hasWarned = false;

  constructor(
    private readonly dial: () => Promise<Client>,
    label: string,
    private readonly log: Logger,
  ) {
    // The main connection logs each outage, and once is enough.
    const quiet = createLogger('error', () => {});
    this.#connection = new RedisConnection(() => this.#dialAndSubscribe(), label, quiet);
  }

  watch(channel: string, listener: () => void): () => void {
    return this.#topics.watch(channel, listener);
  }

  close(): void {
    this.#state = 'closed';
    clearTimeout(this.#timer);
    this.#connection.close();
  }

  #change(topic: string, isWatched: boolean): void {
    if (this.#state === 'unopened') {
      this.#state = 'open';
      void this.#open();
    } else if (isWatched) this.#send((client) => this.#subscribe(client, [topic]));
    else this.#send((client) => client.unsubscribe(topic));
  }

  async #open(): Promise<void> {
    const isOpen = await this.#connection.open().then(
      () => true,
      () => false,
    );
    if (this.#state === 'closed') return this.close();
    this.#timer = isOpen
      ? setInterval(() => this.#send((client) => client.ping()), PING_PERIOD_MS).unref()
      : setTimeout(() => void this.#open(), REOPEN_DELAY_MS).unref();
  }

  async #dialAndSubscribe(): Promise<Client> {
    const client = await this.dial();
    client.on('message', (topic: string) => this.#topics.notify(topic));
    // Not awaited, so that no watch can begin between this and the connection's coming into use.
    void this.#subscribe(client, this.#topics.names);
    return client;
  }

  async #subscribe(client: Client, topics: string[]): Promise<void> {
    try {
      if (topics.length > 0) await client.subscribe(...topics);
      for (const topic of topics) this.#topics.notify(topic);
    } catch (error) {
      if (this.#hasWarned || !messageOf(error).includes('NOPERM')) return;
      this.#hasWarned = true;
      this.log.warn(
        `Jobs start seconds late, since Redis refuses to subscribe: ${messageOf(error)}`,
      );
    }
  }

  /** A command that fails needs no retry: the next connection subscribes to all that is watched. */
  #send(command: (client: Client) => Promise<unknown>): void {
    this.#connection.run(0, command).catch(() => {});
  }
}
