import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { openTransport } from '@troupe/transport/open-transport';
import { defer } from '../../../test/support/cleanup.js';
import { eventually } from '../../../test/support/eventually.js';
import { TemporaryFolder } from '../../../test/support/project.js';
import { type Server, startRedis } from '../../../test/support/servers.js';
import { serveStore } from '../src/served-store.js';
import type { Store } from '../src/store.js';
import { bytes, LONG_MS, quietLog, storeForTest, textOf } from './stores.js';

async function track(store: Store) {
  const notices: (string | undefined)[] = [];
  const tracker = await store.tracker((key) => notices.push(key));
  defer(() => tracker.close());
  return { tracker, notices };
}

async function localTransport() {
  const sockets = { kind: 'local', folder: new TemporaryFolder().root } as const;
  const transport = await openTransport(sockets, quietLog);
  defer(() => transport.close());
  return transport;
}

async function lmdb() {
  const stateDir = new TemporaryFolder().root;
  return (await storeForTest({ kind: 'lmdb', stateDir, cluster: 'c' })).store;
}

for (const kind of ['redis', 'lmdb', 'served'] as const) {
  describe(`the tracker contract (${kind})`, () => {
    let redis: Server;
    let store: Store;
    const claim = { key: 'k', token: 'a' };

    before(async () => {
      if (kind === 'redis') redis = await startRedis();
    });
    after(() => redis?.close());
    beforeEach(async () => {
      if (kind === 'redis') {
        store = (await storeForTest({ kind, url: redis.url, cluster: randomUUID() })).store;
      } else store = await lmdb();
      if (kind !== 'served') return;
      const transport = await localTransport();
      await serveStore(transport, store);
      store = (await storeForTest({ kind }, transport)).store;
    });

    it('tells of every kind of write, and the next read has it', async () => {
      const { tracker, notices } = await track(store);
      const jobs = await store.jobs();
      const writes: [string | undefined, () => Promise<unknown>][] = [
        ['written', () => store.write('k', bytes('written'))],
        ['saved', () => store.save(claim, bytes('saved'))],
        ['unlocked', () => store.unlock(claim, { value: bytes('unlocked') })],
        ['job', () => jobs.move([], 0, { claim, change: { value: bytes('job') } })],
        [undefined, () => store.write('k', undefined)],
      ];
      assert.deepEqual(await tracker.read('k'), { value: undefined, isTracked: true });
      for (const [text, write] of writes) {
        await store.lock(claim, LONG_MS);
        await write();
        await eventually(() => notices.length > 0);
        assert.deepEqual(notices.splice(0), ['k']);
        assert.equal(textOf((await tracker.read('k')).value), text);
      }
    });

    it('gives one notice a read, and none for a lock, a fenced write or another key', async () => {
      const { tracker, notices } = await track(store);
      for (const key of ['k', 'busy', 'last']) await tracker.read(key);
      await store.lock(claim, LONG_MS);
      await store.unlock({ key: 'k', token: 'other' }, { value: bytes('fenced') });
      await store.unlock(claim);
      for (const key of ['unread', 'busy', 'busy', 'last']) await store.write(key, bytes(key));
      await eventually(() => notices.includes('last'));
      assert.deepEqual(notices, ['busy', 'last']);
    });

    it('misses no write that is under way when it opens or reads', async () => {
      for (let round = 0; round < 20; round++) {
        const written = store.write('k', bytes(`${round}`));
        for (let turn = 0; turn < round; turn++) await new Promise(setImmediate);
        const { tracker, notices } = await track(store);
        const { value } = await tracker.read('k');
        await written;
        await eventually(() => textOf(value) === `${round}` || notices.includes('k'));
        tracker.close();
      }
    });
  });
}

describe('a tracker of a served store', () => {
  it('stops telling of a key that is forgotten', async () => {
    const [transport, behind] = [await localTransport(), await lmdb()];
    await serveStore(transport, behind);
    const { tracker, notices } = await track(
      (await storeForTest({ kind: 'served' }, transport)).store,
    );
    await tracker.read('k');
    tracker.forget('k');
    await tracker.read('last');
    for (const key of ['k', 'last']) await behind.write(key, bytes(key));
    await eventually(() => notices.length > 0);
    assert.deepEqual(notices, ['last']);
  });

  it('calls everything stale when its controller goes, and reads from the next', async () => {
    const [transport, behind] = [await localTransport(), await lmdb()];
    const listener = await serveStore(transport, behind);
    const { tracker, notices } = await track(
      (await storeForTest({ kind: 'served' }, transport)).store,
    );
    await tracker.read('k');
    await listener.close();
    await eventually(() => notices.includes(undefined));
    await behind.write('k', bytes('later'));
    await serveStore(transport, behind);
    assert.equal(textOf((await tracker.read('k')).value), 'later');
  });
});
