import { messageOf } from '@troupe/shared/errors/thrown';
import type { Logger } from '@troupe/shared/log/logger';
import { ANSWER_TIMEOUT_MS } from '../redis/redis-connection.js';
import type { Client } from '../redis/redis-dial.js';
import { StallWatch } from '../stall-watch.js';
import { StoreUnavailable } from '../store.js';
import type { OnStale, TrackedRead, Tracker } from './tracker.js';

const NOTICES_CHANNEL = '__redis__:invalidate';
/** A dead connection is as quiet as a key that nobody changes. Only a ping tells them apart. */
const PING_PERIOD_MS = 2000;

export interface RedisAccess {
  dial(): Promise<Client>;
  label: string;
  valuePrefix: string;
  log: Logger;
}

/**
 * Redis's own `CLIENT TRACKING`: it remembers what one connection has read, and tells a second one
 * when any client changes that. The two are opened together, by a read, and are lost together.
 */
export class RedisTracker implements Tracker {
  #pair: Promise<Pair> | undefined;
  #hasWarned = false;

  constructor(
    private readonly redis: RedisAccess,
    private readonly onStale: OnStale,
  ) {}

  async read(key: string): Promise<TrackedRead> {
    const { label, valuePrefix } = this.redis;
    try {
      this.#pair ??= this.#open().catch((error: unknown) => {
        this.#pair = undefined;
        throw error;
      });
      const { reader, isTracked } = await this.#pair;
      return { value: (await reader.getBuffer(valuePrefix + key)) ?? undefined, isTracked };
    } catch (error) {
      throw new StoreUnavailable(`Redis at ${label} is unavailable: ${messageOf(error)}`, false);
    }
  }

  /** Redis has no command for it. It drops a key at its next change, or when its table is full. */
  forget(): void {}

  close(): void {
    this.#pair?.then(({ reader }) => reader.disconnect()).catch(() => {});
  }

  async #open(): Promise<Pair> {
    const reader = await this.redis.dial();
    const listener = await this.redis.dial().catch((error: unknown) => {
      reader.disconnect();
      throw error;
    });
    tieTogether(reader, listener);
    const isTracked = await this.#startTracking(reader, listener);
    if (reader.status !== 'ready') throw new Error('the connection closed.');
    reader.once('end', () => {
      this.#pair = undefined;
      this.onStale();
    });
    return { reader, isTracked };
  }

  async #startTracking(reader: Client, listener: Client): Promise<boolean> {
    const { label, valuePrefix, log } = this.redis;
    listener.on('messageBuffer', (_channel, message) => {
      // A notice is a list of keys, or null when a whole database has been emptied.
      if (!Array.isArray(message)) return this.onStale();
      for (const name of message) this.onStale(String(name).slice(valuePrefix.length));
    });
    try {
      const id = await listener.client('ID');
      await listener.subscribe(NOTICES_CHANNEL);
      await reader.call('CLIENT', 'TRACKING', 'ON', 'REDIRECT', id);
      return true;
    } catch (error) {
      const problem = messageOf(error);
      if (!/^(NOPERM|ERR)\b/.test(problem)) {
        reader.disconnect();
        throw error;
      }
      if (!this.#hasWarned) {
        log.warn(`Watches have to poll, since Redis at ${label} will not track keys: ${problem}`);
      }
      this.#hasWarned = true;
      return false;
    }
  }
}

interface Pair {
  reader: Client;
  isTracked: boolean;
}

/** Ends both connections as soon as either ends, or stops answering. */
function tieTogether(...clients: Client[]): void {
  const end = (): void => {
    clearInterval(pinger);
    for (const client of clients) if (client.status !== 'end') client.disconnect();
  };
  const pings = clients.map((client) => {
    const stall = new StallWatch(ANSWER_TIMEOUT_MS, end);
    client.stream.on('data', () => stall.heard());
    client.once('end', end);
    return async (): Promise<void> => {
      stall.asked(0);
      await client.ping().catch(() => {});
      stall.settled(0);
    };
  });
  const pinger = setInterval(() => {
    for (const ping of pings) void ping();
  }, PING_PERIOD_MS).unref();
}
