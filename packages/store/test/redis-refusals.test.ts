import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { eventually } from '../../../test/support/eventually.js';
import { succeed } from '../../../test/support/process.js';
import { type Server, startRedis } from '../../../test/support/servers.js';
import { StoreFull } from '../src/store.js';
import { bytes, LONG_MS, rejectsAsUnavailable, storeForTest, textOf } from './stores.js';

const RIGHTS = '~troupe:* +get +set +del +scan +eval +evalsha +ping +info +select';

describe('a Redis that refuses changes', () => {
  let redis: Server;
  const lease = { key: 'leader', token: 'a' };
  const command = (...words: string[]) => succeed('redis-cli', ['-p', `${redis.port}`, ...words]);
  const fill = () => command('config', 'set', 'maxmemory', '1');

  async function open() {
    const cluster = randomUUID();
    const url = `redis://app:secret@127.0.0.1:${redis.port}`;
    return { cluster, ...(await storeForTest({ kind: 'redis', url, cluster })) };
  }

  before(async () => {
    redis = await startRedis({ config: `user app on >secret ${RIGHTS}` });
  });
  afterEach(() => command('config', 'set', 'maxmemory', '0', 'min-replicas-to-write', '0'));
  after(() => redis.close());

  it('still locks, deletes, shrinks and takes fenced writes when it is full', async () => {
    const { store } = await open();
    await Promise.all(['gone', 'kept'].map((key) => store.write(key, bytes('four'))));
    await fill();
    assert.match(await command('set', 'other', 'x'), /OOM/);

    assert.equal((await store.lock(lease, LONG_MS)).holder, 'a');
    assert.equal(await store.write('record', bytes('new'), lease), true);
    assert.equal(await store.write('gone', undefined), true);
    const claim = { key: 'kept', token: 'b' };
    await store.lock(claim, LONG_MS);
    await assert.rejects(store.unlock(claim, { value: bytes('longer') }), StoreFull);
    await assert.rejects(store.save(claim, bytes('longer')), StoreFull);
    assert.equal(await store.save(claim, bytes('also')), true);
    assert.equal(await store.unlock(claim, { value: bytes('same') }), true);
    assert.equal(textOf(await store.get('kept')), 'same');
    assert.deepEqual((await store.keys('')).sort(), ['kept', 'record']);
  });

  it('refuses only what would grow, wherever that stands in a batch', async () => {
    const { store } = await open();
    await fill();
    const grow = () => store.write('new', bytes('v')).catch((error) => error instanceof StoreFull);
    const remove = () => store.write('old', undefined);
    const lock = async () => (await store.lock(lease, LONG_MS)).holder === 'a';
    for (const batch of [
      [grow, lock, grow],
      [remove, grow, lock],
      [lock, grow, remove],
    ]) {
      assert.deepEqual(await Promise.all(batch.map((change) => change())), [true, true, true]);
    }
    assert.deepEqual(await store.keys(''), []);
  });

  it('shows and logs that it is full, even to a standby, until it has room', async () => {
    const { store, logged } = await open();
    await store.lock(lease, LONG_MS);
    const askForLease = () => store.lock({ ...lease, token: 'standby' }, LONG_MS);
    assert.equal(store.fault, undefined);
    await fill();
    await askForLease();
    await askForLease();
    assert.match(store.fault, /^Redis at 127\S+ is full.*maxmemory/);
    await command('config', 'set', 'maxmemory', '0');
    await eventually(async () => (await askForLease()) && store.fault === undefined);
    assert.match(logged.join('\n'), /^Redis .* is full.*\nRedis .* takes writes again\.$/);
  });

  it('shows any other reason for which it takes no write', async () => {
    const { store, logged } = await open();
    await command('config', 'set', 'min-replicas-to-write', '1');
    await rejectsAsUnavailable(store.lock(lease, LONG_MS), false, /NOREPLICAS/);
    assert.match(store.fault, /NOREPLICAS/);
    assert.deepEqual(logged, [store.fault]);
  });

  it('fails only the change whose key holds something foreign', async () => {
    const { store, cluster } = await open();
    await command('lpush', `troupe:${cluster}:value:list`, 'x');
    const [before, foreign, after] = [
      store.write('before', bytes('v')),
      store.lock({ key: 'list', token: 'a' }, LONG_MS),
      store.write('after', bytes('v')),
    ];
    await assert.rejects(foreign, /WRONGTYPE/);
    assert.deepEqual([await before, await after, store.fault], [true, true, undefined]);
  });

  it('shows that it is down, until it is back', async () => {
    const { store } = await open();
    await redis.stop('SIGKILL');
    await eventually(() => /is unavailable: .*ECONNREFUSED/.test(store.fault));
    await redis.start();
    await eventually(() => store.fault === undefined);
  });
});
