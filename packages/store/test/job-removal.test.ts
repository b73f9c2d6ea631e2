import assert from 'node:assert/strict';
import { withJobDefaults } from '@troupe/protocol/jobs/settings';
import { open } from 'lmdb';
import { succeed } from '../../../test/support/process.js';
import { TemporaryFolder } from '../../../test/support/project.js';
import { startRedis } from '../../../test/support/servers.js';
import {
  cancelled,
  failed,
  failureOf,
  removed,
  submitted,
  succeeded,
} from '../src/jobs/job-moves.js';
import type { Entry, JobStore, Move } from '../src/jobs/job-store.js';
import { bytes, storeForTest } from './stores.js';

const T = 1_800_000_000_000;
const QUEUE = 'app/Cart/expire';
const ALL = { offset: 0, limit: 100 };

/** Leaves jobs in every status, some in lanes and some with idempotency keys. */
async function fill(jobs: JobStore): Promise<void> {
  const moves = Array.from({ length: 24 }, (_, at) =>
    submitted(
      {
        field: { application: 'app', deployment: 'Cart', method: 'expire' },
        settings: withJobDefaults({}, 1),
        isActor: at % 2 === 0,
        submitter: { requestId: 'r', key: `${at % 6}` },
        input: bytes('input'),
        isValidated: true,
        dueAt: T + at,
        idempotency: at % 3 === 0 ? { key: `${at}`, fingerprint: '' } : undefined,
      },
      T,
    ),
  );
  await jobs.move(moves, T);
  const ends: ((entry: Entry) => Move)[] = [
    (entry) => succeeded(entry, bytes('result'), T),
    (entry) => failed(entry, failureOf(400, 'No.'), T, 0),
    (entry) => cancelled(entry, T),
  ];
  const { taken } = await jobs.take(QUEUE, 12, 'r:1', T + 99);
  await jobs.move(
    taken.slice(3).map(({ entry }, at) => ends[at % 3]!(entry)),
    T,
  );
}

async function empty(jobs: JobStore): Promise<void> {
  for (const status of ['succeeded', 'failed', 'cancelled', 'running', 'queued'] as const) {
    const entries = await jobs.list(QUEUE, status, ALL);
    assert.ok(entries.length > 0);
    assert.equal(await jobs.move(entries.map(removed), T), 'done');
  }
  assert.deepEqual(await jobs.count(T), []);
}

describe('jobs that have been removed', () => {
  it('leave no key in Redis, even one that is full', async () => {
    const { url, port } = await startRedis();
    const redis = (...args: string[]) => succeed('redis-cli', ['-p', `${port}`, ...args]);
    const jobs = await (await storeForTest({ kind: 'redis', url, cluster: 'c' })).store.jobs();
    await fill(jobs);
    await redis('config', 'set', 'maxmemory', '1');
    assert.match(await redis('set', 'more', 'data'), /OOM/);
    await empty(jobs);
    assert.equal((await redis('keys', '*')).trim(), '');
  });

  it('leave no key in lmdb', async () => {
    const folder = new TemporaryFolder();
    const { store } = await storeForTest({ kind: 'lmdb', stateDir: folder.root, cluster: 'c' });
    await fill(await store.jobs());
    await empty(await store.jobs());
    await store.close();
    const root = open({ path: folder.path('store', 'c.mdb'), noSubdir: true, readOnly: true });
    const names = [...root.getKeys()].map(String).filter((name) => name.startsWith('job-'));
    const counts = names.map((name) => root.openDB(name, {}).getKeysCount());
    await root.close();
    assert.deepEqual(counts, [0, 0, 0, 0, 0, 0]);
  });
});
