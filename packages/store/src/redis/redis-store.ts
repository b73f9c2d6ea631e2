import { readFile } from 'node:fs/promises';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { messageOf } from '@troupe/shared/errors/thrown';
import type { Logger } from '@troupe/shared/log/logger';
import { Fault } from '../fault.js';
import { clampTtl } from '../lock-time.js';
import { pagesOf } from '../pages.js';
import {
  type Claim,
  KEYS_PER_PAGE,
  type KeyPage,
  type LockResult,
  type Store,
  StoreUnavailable,
} from '../store.js';
import type { OnStale, Tracker } from '../tracking/tracker.js';
import { RedisBatches } from './redis-batches.js';
import { RedisConnection } from './redis-connection.js';
import { type Client, dial, unlessForbidden } from './redis-dial.js';
import type { RedisJobs } from './redis-jobs.js';
import { type KeyNames, keyNames } from './redis-script.js';
import { parseRedisUrl } from './redis-url.js';

type Value = Uint8Array | undefined;

export async function openRedisStore(
  settings: { url: string; cluster: string; caFile?: string | undefined },
  log: Logger,
): Promise<Store> {
  const address = parseRedisUrl(settings.url);
  const ca = settings.caFile && address.tls ? await readAuthority(settings.caFile) : undefined;
  const dialAgain = (): Promise<Client> => dial(address, ca);
  const connection = new RedisConnection(dialAgain, address.label, log);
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
  return new RedisStore(connection, keyNames(settings.cluster), dialAgain, log);
}

function readAuthority(file: string): Promise<Buffer> {
  return readFile(file).catch((error: unknown) => {
    throw new OperatorError(`Cannot read the CA file for Redis: ${messageOf(error)}.`);
  });
}

class RedisStore implements Store {
  readonly #fault: Fault;
  readonly #batches: RedisBatches;
  #jobs: Promise<RedisJobs> | undefined;

  constructor(
    private readonly connection: RedisConnection<Client>,
    private readonly names: KeyNames,
    private readonly dial: () => Promise<Client>,
    private readonly log: Logger,
  ) {
    this.#fault = new Fault(`Redis at ${connection.label}`, log);
    this.#batches = new RedisBatches(connection, names, this.#fault);
  }

  get fault(): string | undefined {
    return this.connection.outage ?? this.#fault.cause;
  }

  async get(key: string): Promise<Value> {
    const name = this.names.valuePrefix + key;
    return (await this.connection.run(0, (client) => client.getBuffer(name))) ?? undefined;
  }

  async keys(prefix: string): Promise<string[]> {
    // A scan may give a key twice.
    const found = new Set<string>();
    for await (const keys of pagesOf(this, prefix)) for (const key of keys) found.add(key);
    return [...found];
  }

  /**
   * Each Redis process orders its keys in its own way, so a scan that went on after a restart or a
   * failover would skip some. A cursor therefore names the process as well as the position.
   */
  async page(prefix: string, cursor?: string): Promise<KeyPage> {
    const { valuePrefix } = this.names;
    const pattern = `${(valuePrefix + prefix).replace(/[\\*?[\]]/g, '\\$&')}*`;
    const [position = '0', begunIn] = cursor?.split('@') ?? [];
    const [[next, names], info] = await this.connection.run(0, (client) =>
      Promise.all([
        client.scan(position, 'MATCH', pattern, 'COUNT', KEYS_PER_PAGE),
        client.info('server').catch(unlessForbidden),
      ]),
    );
    const runId = /^run_id:(\w+)/m.exec(info)?.[1] ?? '';
    if (cursor !== undefined && begunIn !== runId) {
      const event = 'restarted or failed over while its keys were being listed';
      throw new StoreUnavailable(`Redis at ${this.connection.label} ${event}.`, false);
    }
    const keys = names.map((name) => name.slice(valuePrefix.length));
    return { keys, cursor: next === '0' ? undefined : `${next}@${runId}` };
  }

  async write(key: string, value: Value, fence?: Claim): Promise<boolean> {
    const [holder] = await this.#batches.add({
      key,
      lockStep: fence ? 'check' : 'ignore',
      claim: fence,
      valueStep: value ? 'set' : 'delete',
      argument: value,
    });
    return holder?.toString() === fence?.token;
  }

  async lock(claim: Claim, ttlMs: number, stealFrom?: string): Promise<LockResult> {
    const [holder, value] = await this.#batches.add({
      key: claim.key,
      lockStep: 'take',
      claim,
      stealFrom,
      valueStep: 'keep',
      argument: clampTtl(ttlMs),
    });
    return { holder: String(holder), value: value ?? undefined };
  }

  async save(claim: Claim, value: Value): Promise<boolean> {
    const [holder] = await this.#batches.add({
      key: claim.key,
      lockStep: 'hold',
      claim,
      valueStep: value ? 'set' : 'delete',
      argument: value,
    });
    return holder?.toString() === claim.token;
  }

  async unlock(claim: Claim, change?: { value: Value }): Promise<boolean> {
    const [holder] = await this.#batches.add({
      key: claim.key,
      lockStep: 'free',
      claim,
      valueStep: !change ? 'keep' : change.value ? 'set' : 'delete',
      argument: change?.value,
    });
    return holder?.toString() === claim.token;
  }

  jobs(): Promise<RedisJobs> {
    const { connection, names, dial, log } = this;
    this.#jobs ??= import('./redis-jobs.js').then(
      ({ RedisJobs }) => new RedisJobs(connection, names, dial, log),
    );
    return this.#jobs;
  }

  async tracker(onStale: OnStale): Promise<Tracker> {
    const { RedisTracker } = await import('../tracking/redis-tracker.js');
    const { connection, names, dial, log } = this;
    const { valuePrefix } = names;
    return new RedisTracker({ dial, label: connection.label, valuePrefix, log }, onStale);
  }

  async close(): Promise<void> {
    (await this.#jobs)?.close();
    this.#batches.flush();
    // Replies come in order, so this one marks the end of all that was sent.
    await this.connection.run(0, (client) => client.ping()).catch(() => {});
    this.connection.close();
  }
}
