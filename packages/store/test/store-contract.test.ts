import assert from 'node:assert/strict';
import { randomBytes, randomUUID } from 'node:crypto';
import { openTransport } from '@troupe/transport/open-transport';
import { defer } from '../../../test/support/cleanup.js';
import { eventually } from '../../../test/support/eventually.js';
import { TemporaryFolder } from '../../../test/support/project.js';
import { type Server, startRedis } from '../../../test/support/servers.js';
import { pagesOf } from '../src/pages.js';
import { serveStore } from '../src/served-store.js';
import { KEYS_PER_PAGE, type Store } from '../src/store.js';
import { bytes, LONG_MS, quietLog, rejectsAsUnavailable, storeForTest, textOf } from './stores.js';

for (const kind of ['redis', 'lmdb', 'served'] as const) {
  describe(`the store contract (${kind})`, () => {
    let redis: Server;
    let folder: TemporaryFolder;
    let cluster: string;
    let store: Store;
    const a = { key: 'k', token: 'a' };
    const b = { key: 'k', token: 'b' };

    async function open(name: string): Promise<Store> {
      const settings =
        kind === 'redis'
          ? { kind, url: redis.url, cluster: name }
          : ({ kind: 'lmdb', stateDir: folder.root, cluster: name } as const);
      const opened = await storeForTest(settings);
      if (kind !== 'served') return opened.store;
      const sockets = { kind: 'local', folder: new TemporaryFolder().root } as const;
      const transport = await openTransport(sockets, quietLog);
      defer(() => transport.close());
      await serveStore(transport, opened.store);
      return (await storeForTest({ kind }, transport)).store;
    }

    before(async () => {
      folder = new TemporaryFolder();
      if (kind === 'redis') redis = await startRedis();
    });
    after(async () => {
      await redis?.close();
      folder.close();
    });
    beforeEach(async () => {
      cluster = randomUUID();
      store = await open(cluster);
    });

    it('sets, replaces and deletes, and tells an empty value from none', async () => {
      assert.equal(await store.get('k'), undefined);
      for (const text of ['one', '', 'two']) {
        assert.equal(await store.write('k', bytes(text)), true);
        assert.equal(textOf(await store.get('k')), text);
        assert.equal(textOf((await store.lock(a, LONG_MS)).value), text);
      }
      assert.equal(await store.write('k', undefined), true);
      assert.equal(await store.get('k'), undefined);
      assert.deepEqual(await store.keys(''), []);
    });

    it('takes a lock for any time at all, and harms no other change', async () => {
      const endless = [Number.POSITIVE_INFINITY, Number.MAX_VALUE, 2 ** 63];
      const times = [...endless, Number.NaN, -1, 0, 0.5, Number.NEGATIVE_INFINITY];
      const locks = times.map((ttlMs) => store.lock({ key: `${ttlMs}`, token: 'a' }, ttlMs));
      assert.equal(await store.write('k', bytes('v')), true);
      for (const { holder } of await Promise.all(locks)) assert.equal(holder, 'a');
      for (const ttlMs of endless) {
        assert.equal((await store.lock({ key: `${ttlMs}`, token: 'b' }, LONG_MS)).holder, 'a');
      }
    });

    it('keeps every byte of large values, and of views into larger arrays', async () => {
      const large = randomBytes(5 * 1024 * 1024);
      const view = new Uint8Array([9, 0, 255, 13, 10, 9]).subarray(1, 5);
      await Promise.all([store.write('large', large), store.write('view', view)]);
      const [first, second] = await Promise.all([store.get('large'), store.get('view')]);
      assert.ok(large.equals(first!));
      assert.deepEqual([...second!], [0, 255, 13, 10]);
    });

    it('takes any text as a key, up to 1,900 bytes', async () => {
      const keys = [
        'a b',
        'a\0b',
        'a\r\n',
        '*',
        '../..',
        '{x}',
        '語😀',
        '__proto__',
        'é'.repeat(950),
      ];
      for (const key of keys) {
        await store.lock({ key, token: 'a' }, LONG_MS);
        assert.equal(await store.unlock({ key, token: 'a' }, { value: bytes(key) }), true);
      }
      for (const key of keys) assert.equal(textOf(await store.get(key)), key);
      assert.deepEqual((await store.keys('')).sort(), keys.toSorted());
    });

    it('lists by literal prefix, and lists no locks', async () => {
      const many = Array.from({ length: 5000 }, (_, index) => `many/${index}`);
      const others = ['a*/1', 'ab/1', 'a[b]/1', 'a\\/1', 'a?/😀', 'many'];
      await Promise.all([...many, ...others].map((key) => store.write(key, bytes('x'))));
      await store.lock({ key: 'many/locked', token: 'a' }, LONG_MS);
      assert.deepEqual((await store.keys('many/')).sort(), many.sort());
      for (const key of others.slice(0, 5)) {
        assert.deepEqual(await store.keys(key.slice(0, key.indexOf('/'))), [key]);
      }
    });

    it('lists in pages, and misses no key while those that it gave are deleted', async () => {
      const many = Array.from({ length: 3000 }, (_, index) => `m*/é${index}`);
      await Promise.all([...many, 'm*', 'mm/1'].map((key) => store.write(key, bytes('x'))));
      const listed = new Set<string>();
      for await (const keys of pagesOf(store, 'm*/')) {
        assert.ok(keys.length < KEYS_PER_PAGE * 1.1, `a page of ${keys.length}`);
        for (const key of keys) listed.add(key);
        await Promise.all(keys.map((key) => store.write(key, undefined)));
      }
      assert.deepEqual([...listed].sort(), many.sort());
      assert.deepEqual((await store.keys('')).sort(), ['m*', 'mm/1']);
    });

    it('gives a lock, and the value, to one holder only', async () => {
      await store.write('k', bytes('v'));
      assert.equal((await store.lock(a, LONG_MS)).holder, 'a');
      assert.deepEqual(await store.lock(b, LONG_MS), { holder: 'a', value: undefined });
      assert.deepEqual(await store.lock(b, LONG_MS, 'c'), { holder: 'a', value: undefined });
      assert.equal(await store.unlock(b, { value: bytes('stale') }), false);
      assert.equal(await store.unlock(a), true);
      assert.equal(await store.unlock(a), false);
      assert.deepEqual(await store.lock(b, LONG_MS), { holder: 'b', value: bytes('v') });
      assert.equal(await store.unlock(b, { value: undefined }), true);
      assert.equal(await store.get('k'), undefined);
    });

    it('fences a holder whose lock was stolen', async () => {
      await store.lock(a, LONG_MS);
      assert.equal(await store.write('other', bytes('by a'), a), true);
      assert.equal((await store.lock(b, LONG_MS, 'a')).holder, 'b');
      assert.equal(await store.write('other', bytes('stale'), a), false);
      assert.equal(await store.write('other', undefined, a), false);
      assert.equal(await store.unlock(a, { value: bytes('stale') }), false);
      assert.equal(textOf(await store.get('other')), 'by a');
      assert.equal(await store.get('k'), undefined);
    });

    it('saves under a lock and keeps it, for its holder alone', async () => {
      assert.equal(await store.save(a, bytes('unlocked')), false);
      await store.lock(a, LONG_MS);
      assert.equal(await store.save(a, bytes('one')), true);
      assert.equal(await store.save(b, bytes('other')), false);
      assert.equal(textOf(await store.get('k')), 'one');
      assert.equal((await store.lock(b, LONG_MS)).holder, 'a');
      assert.equal(await store.save(a, undefined), true);
      assert.equal(await store.get('k'), undefined);
    });

    it('lets a lock expire unless it is renewed, and keeps the value', async () => {
      const renewed = { key: 'renewed', token: 'a' };
      await store.write('k', bytes('v'));
      await store.lock(renewed, 40);
      await store.lock(renewed, LONG_MS);
      await store.lock(a, 50.5);
      await eventually(async () => !(await store.write('probe', bytes(''), a)));
      assert.equal(await store.unlock(a, { value: bytes('late') }), false);
      assert.deepEqual(await store.lock(b, LONG_MS), { holder: 'b', value: bytes('v') });
      assert.equal((await store.lock({ ...renewed, token: 'b' }, LONG_MS)).holder, 'a');
    });

    it('applies changes that were not awaited in the order given', async () => {
      const [, unlocked, second] = await Promise.all([
        store.lock(a, LONG_MS),
        store.unlock(a, { value: bytes('first') }),
        store.lock(b, LONG_MS),
      ]);
      assert.equal(unlocked, true);
      assert.deepEqual(second, { holder: 'b', value: bytes('first') });
    });

    it('loses no update among rivals on two connections', async () => {
      const stores = [store, await open(cluster)];
      const increment = async (index: number): Promise<void> => {
        const [own, claim] = [stores[index % 2]!, { key: 'k', token: `t${index}` }];
        const { holder, value } = await own.lock(claim, LONG_MS);
        if (holder !== claim.token) return increment(index);
        const next = bytes(String(Number(textOf(value) ?? 0) + 1));
        assert.equal(await own.unlock(claim, { value: next }), true);
      };
      await Promise.all(Array.from({ length: 30 }, (_, index) => increment(index)));
      assert.equal(textOf(await store.get('k')), '30');
    });

    it('keeps clusters apart, whatever their names', async () => {
      const other = await open(`${cluster}:value:../*`);
      await other.write('k', bytes('theirs'));
      await other.lock(a, LONG_MS);
      assert.deepEqual(await store.keys(''), []);
      assert.deepEqual(await store.lock(b, LONG_MS), { holder: 'b', value: undefined });
    });

    it('keeps its data when closed, and refuses further work', async () => {
      await store.write('k', bytes('kept'));
      await store.close();
      await rejectsAsUnavailable(store.get('k'), false);
      await rejectsAsUnavailable(store.write('k', bytes('late')), false);
      assert.equal(textOf(await (await open(cluster)).get('k')), 'kept');
    });
  });
}
