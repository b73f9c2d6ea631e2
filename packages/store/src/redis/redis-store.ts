import { readFile } from 'node:fs/promises';
import { isIP } from 'node:net';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { messageOf } from '@troupe/shared/errors/thrown';
import type { Logger } from '@troupe/shared/log/logger';
import { Redis, type RedisOptions } from 'ioredis';
import type { Claim, LockResult, Store } from '../store.js';
import { ANSWER_TIMEOUT_MS, RedisConnection } from './redis-connection.js';
import { explainDialFailure } from './redis-failures.js';
import {
  APPLY_CHANGES,
  type Change,
  type ChangeResult,
  type KeyPrefixes,
  scriptArguments,
} from './redis-script.js';
import { parseRedisUrl, type RedisAddress } from './redis-url.js';

/** Redis serves nobody else while a script runs, so one script does only so much. */
const MAX_BATCH_CHANGES = 256;
const MAX_BATCH_BYTES = 1024 * 1024;
const KEYS_PER_SCAN = 2000;
/** Time to reach the server and to be let in. Redis may also be loading its data. */
const DIAL_TIMEOUT_MS = 5000;

type Value = Uint8Array | undefined;
type Client = Redis & { applyChangesBuffer(args: unknown[]): Promise<ChangeResult[]> };

export async function openRedisStore(
  settings: { url: string; cluster: string; caFile?: string | undefined },
  log: Logger,
): Promise<Store> {
  const address = parseRedisUrl(settings.url);
  const ca = settings.caFile && address.tls ? await readAuthority(settings.caFile) : undefined;
  const connection = new RedisConnection(() => dial(address, ca), address.label, log);
  await connection.open();
  // A user without the right to ask is simply not warned.
  const memory = await connection.run(0, (client) => client.info('memory')).catch(() => '');
  const policy = /^maxmemory_policy:(\S+)/m.exec(memory)?.[1] ?? 'noeviction';
  if (policy !== 'noeviction' && !/^maxmemory:0\b/m.test(memory)) {
    log.warn(
      `Redis at ${address.label} drops keys when it is full (${policy}), so releases and ` +
        'actor state may be lost. Set maxmemory-policy to noeviction.',
    );
  }
  return new RedisStore(connection, `troupe:${encodeURIComponent(settings.cluster)}:`);
}

function readAuthority(file: string): Promise<Buffer> {
  return readFile(file).catch((error: unknown) => {
    throw new OperatorError(`Cannot read the CA file for Redis: ${messageOf(error)}.`);
  });
}

function clientOptions(address: RedisAddress, ca: Buffer | undefined): RedisOptions {
  const { hosts, sentinel, db, username, password } = address;
  const host = hosts[0]?.host ?? '';
  const servername = sentinel || isIP(host) ? undefined : host;
  const tls = address.tls ? { ca, servername } : undefined;
  const common = {
    db,
    username,
    password,
    tls,
    protocol: 2,
    lazyConnect: true,
    retryStrategy: null,
    enableOfflineQueue: false,
    connectTimeout: sentinel ? ANSWER_TIMEOUT_MS : DIAL_TIMEOUT_MS,
    disconnectTimeout: 0,
    scripts: { applyChanges: { lua: APPLY_CHANGES } },
  } as const;
  if (!sentinel) return { ...common, ...hosts[0] };
  return {
    ...common,
    name: sentinel.master,
    // Each dial starts elsewhere, so that one stale sentinel cannot mislead every attempt.
    sentinels: hosts.toSorted(() => Math.random() - 0.5),
    sentinelUsername: sentinel.username,
    sentinelPassword: sentinel.password,
    sentinelTLS: tls,
    enableTLSForSentinelMode: address.tls,
    sentinelCommandTimeout: ANSWER_TIMEOUT_MS,
    sentinelRetryStrategy: () => null,
    failoverDetector: true,
  };
}

async function dial(address: RedisAddress, ca: Buffer | undefined): Promise<Client> {
  const client = new Redis(clientOptions(address, ca) as RedisOptions & { replyMapping?: never });
  const limitMs = DIAL_TIMEOUT_MS * address.hosts.length;
  const fromSentinels: string[] = [];
  client.on('sentinelError', (error: Error) => fromSentinels.push(error.message));
  let timer: NodeJS.Timeout | undefined;
  try {
    const info = await new Promise<string>((resolve, reject) => {
      timer = setTimeout(() => reject(new Error(`it was not ready within ${limitMs} ms`)), limitMs);
      // The cause comes as an event; `connect()` says only that the connection closed.
      client.on('error', reject);
      client
        .connect()
        .then(() => client.info().catch(unlessForbidden))
        .then(resolve, reject);
    });
    if (/^role:slave/m.test(info)) throw new Error('it is a read-only replica');
    if (/^cluster_enabled:1/m.test(info)) throw new Error('Redis Cluster is not supported');
    return client as Client;
  } catch (error) {
    client.disconnect();
    throw new Error(explainDialFailure(error, fromSentinels));
  } finally {
    clearTimeout(timer);
  }
}

function unlessForbidden(error: unknown): string {
  if (messageOf(error).startsWith('NOPERM')) return '';
  throw error;
}

interface Waiter {
  resolve(result: ChangeResult): void;
  reject(error: unknown): void;
}

/** The changes of one loop turn go to Redis as one script. */
class RedisStore implements Store {
  readonly #prefixes: KeyPrefixes;
  #changes: Change[] = [];
  #waiters: Waiter[] = [];
  #bytes = 0;

  constructor(
    private readonly connection: RedisConnection<Client>,
    prefix: string,
  ) {
    this.#prefixes = { values: `${prefix}value:`, locks: `${prefix}lock:` };
  }

  async get(key: string): Promise<Value> {
    const name = this.#prefixes.values + key;
    return (await this.connection.run(0, (client) => client.getBuffer(name))) ?? undefined;
  }

  async keys(prefix: string): Promise<string[]> {
    const { values } = this.#prefixes;
    const pattern = `${(values + prefix).replace(/[\\*?[\]]/g, '\\$&')}*`;
    // A scan may give a key twice.
    const found = new Set<string>();
    let cursor = '0';
    do {
      const [next, names] = await this.connection.run(0, (client) =>
        client.scan(cursor, 'MATCH', pattern, 'COUNT', KEYS_PER_SCAN),
      );
      for (const name of names) found.add(name.slice(values.length));
      cursor = next;
    } while (cursor !== '0');
    return [...found];
  }

  async write(key: string, value: Value, fence?: Claim): Promise<boolean> {
    const [holder] = await this.#apply({
      key,
      lockStep: fence ? 'check' : 'ignore',
      claim: fence,
      valueStep: value ? 'set' : 'delete',
      argument: value,
    });
    return holder?.toString() === fence?.token;
  }

  async lock(claim: Claim, ttlMs: number, stealFrom?: string): Promise<LockResult> {
    const [holder, value] = await this.#apply({
      key: claim.key,
      lockStep: 'take',
      claim,
      stealFrom,
      valueStep: 'keep',
      // Redis refuses any other expiry, which would fail the whole batch.
      argument: Math.max(1, Math.ceil(ttlMs)),
    });
    return { holder: String(holder), value: value ?? undefined };
  }

  async unlock(claim: Claim, change?: { value: Value }): Promise<boolean> {
    const [holder] = await this.#apply({
      key: claim.key,
      lockStep: 'free',
      claim,
      valueStep: !change ? 'keep' : change.value ? 'set' : 'delete',
      argument: change?.value,
    });
    return holder?.toString() === claim.token;
  }

  async close(): Promise<void> {
    this.#flush();
    // Replies come in order, so this one marks the end of all that was sent.
    await this.connection.run(0, (client) => client.ping()).catch(() => {});
    this.connection.close();
  }

  #apply(change: Change): Promise<ChangeResult> {
    return new Promise((resolve, reject) => {
      if (this.#changes.push(change) === 1) setImmediate(() => this.#flush());
      this.#waiters.push({ resolve, reject });
      if (typeof change.argument === 'object') this.#bytes += change.argument.length;
      if (this.#changes.length >= MAX_BATCH_CHANGES || this.#bytes >= MAX_BATCH_BYTES)
        this.#flush();
    });
  }

  #flush(): void {
    if (this.#changes.length === 0) return;
    const args = scriptArguments(this.#changes, this.#prefixes);
    const waiters = this.#waiters;
    this.connection
      .run(this.#bytes, (client) => client.applyChangesBuffer(args))
      .then(
        (results) => {
          for (const [index, result] of results.entries()) waiters[index]?.resolve(result);
        },
        (error: unknown) => {
          for (const waiter of waiters) waiter.reject(error);
        },
      );
    this.#changes = [];
    this.#waiters = [];
    this.#bytes = 0;
  }
}
