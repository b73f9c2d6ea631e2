import { isIP } from 'node:net';
import { messageOf } from '@troupe/shared/errors/thrown';
import { Redis, type RedisOptions } from 'ioredis';
import { ANSWER_TIMEOUT_MS } from './redis-connection.js';
import { explainDialFailure } from './redis-failures.js';
import { APPLY_CHANGES, type ScriptResult } from './redis-script.js';
import type { RedisAddress } from './redis-url.js';

/** Time to reach the server and to be let in. Redis may also be loading its data. */
const DIAL_TIMEOUT_MS = 5000;

export type Client = Redis & { applyChangesBuffer(args: unknown[]): Promise<ScriptResult> };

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

/** Makes one attempt to reach a master that Troupe can use. */
export async function dial(address: RedisAddress, ca: Buffer | undefined): Promise<Client> {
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

export function unlessForbidden(error: unknown): string {
  if (messageOf(error).startsWith('NOPERM')) return '';
  throw error;
}
