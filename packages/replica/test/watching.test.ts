import assert from 'node:assert/strict';
import { getEventListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { actorStateKey, encodeState } from '@troupe/protocol/codec/actor-state';
import { makeHandle } from '@troupe/router/handle';
import { scopeStorage } from '@troupe/sdk/scope';
import { createLogger } from '@troupe/shared/log/logger';
import type { Store } from '@troupe/store/store';
import { defer } from '../../../test/support/cleanup.js';
import { eventually } from '../../../test/support/eventually.js';
import { succeed } from '../../../test/support/process.js';
import { TemporaryFolder } from '../../../test/support/project.js';
import { type Server, startRedis } from '../../../test/support/servers.js';
import { storeForTest } from '../../store/test/stores.js';
import { WorkScope } from '../src/calls/work-scope.js';
import { Watches } from '../src/watch/watches.js';

const DONE = { done: true, value: undefined };

/** A handle to an actor whose state the test writes straight into the store. */
function roomIn(store: Store, keyed: string | null = 'actor') {
  const logged: string[] = [];
  const log = createLogger('info', (line) => logged.push(JSON.parse(line).message));
  const closed = new AbortController();
  defer(() => closed.abort());
  const watches = new Watches(async () => store, log, closed.signal);
  const route = { application: 'app', deployment: 'Room', keyed };
  const handle: any = makeHandle({
    deployment: 'Room',
    router: () => ({ route }) as never,
    caller: () => undefined,
    watches: async () => watches,
  });
  return {
    handle,
    logged,
    watch: (settings = {}) => handle.$with({ key: 'k', ...settings }).$watch(),
    write: async (state: unknown, key = 'k') =>
      store.write(
        actorStateKey('app', 'Room', key),
        state === undefined ? undefined : await encodeState(state),
      ),
  };
}

const nextOf = async (watch: AsyncIterator<any>) => (await watch.next()).value;

/** Reads as fast as it can, into the array that it gives. */
function follow(watch: AsyncIterable<any>): any[] {
  const seen: unknown[] = [];
  (async () => {
    for await (const state of watch) seen.push(state);
  })().catch(() => {});
  return seen;
}

describe('a watch', () => {
  let store: Store;
  let room: ReturnType<typeof roomIn>;
  /** What the watches have asked of their tracker. */
  let asked: string[];

  beforeEach(async () => {
    const stateDir = new TemporaryFolder().root;
    store = (await storeForTest({ kind: 'lmdb', stateDir, cluster: 'c' })).store;
    const log: string[] = [];
    asked = log;
    const open = store.tracker.bind(store);
    store.tracker = async (onStale) => {
      const tracker = await open(onStale);
      const noting =
        (name: 'read' | 'forget' | 'close') =>
        (key?: string): any => {
          log.push(name);
          return tracker[name](key!);
        };
      return { read: noting('read'), forget: noting('forget'), close: noting('close') };
    };
    room = roomIn(store);
  });

  it('gives the present state, then each change, a deletion too', async () => {
    const watch = room.watch();
    assert.deepEqual(await watch.next(), { done: false, value: undefined });
    for (const state of [{ at: new Date(5), ids: new Set([1n]) }, undefined, 0]) {
      const next = watch.next();
      await room.write('another key', 'other');
      await room.write(state);
      assert.deepEqual(await next, { done: false, value: state });
    }
  });

  it('says nothing of a write that changed nothing', async () => {
    await room.write(1);
    const seen = follow(room.watch());
    await eventually(() => seen.length === 1);
    await room.write(1);
    await eventually(() => asked.length === 2);
    await room.write(2);
    await eventually(() => assert.deepEqual(seen, [1, 2]));
  });

  it('skips a slow reader to the latest, and reads nothing for it meanwhile', async () => {
    const watch = room.watch();
    await watch.next();
    for (let count = 1; count <= 20; count++) await room.write(count);
    assert.equal(await nextOf(watch), 20);
    assert.deepEqual(asked, ['read', 'read']);
  });

  it('keeps readers of every pace in order, and brings each to the last change', async () => {
    await room.write(0);
    const readers = [0, 1, 3, 10].map(async (pauseMs) => {
      const seen: number[] = [];
      for await (const count of room.watch()) {
        if (seen.push(count) && count === 200) return seen;
        if (pauseMs) await sleep(pauseMs);
      }
    });
    for (let count = 1; count <= 200; count++) await room.write(count);
    for (const seen of await Promise.all(readers)) {
      assert.ok(
        seen.every((count, at) => at === 0 || count > seen[at - 1]),
        `${seen}`,
      );
    }
  });

  it('starts a new reader at the present, even if the notice of it is late', async () => {
    const open = store.tracker;
    store.tracker = () => open(() => {});
    await room.write('old');
    assert.equal(await nextOf(room.watch()), 'old');
    await room.write('new');
    assert.equal(await nextOf(room.watch()), 'new');
  });

  it('shares reads among watchers that arrive one after another', async () => {
    const began = performance.now();
    const firsts: Promise<unknown>[] = [];
    for (let count = 0; count < 1000; count++) {
      firsts.push(room.watch().next());
      await new Promise(setImmediate);
    }
    await Promise.all(firsts);
    // By the time that it really took, so a slow machine only allows more.
    assert.ok(asked.length <= 2 + (performance.now() - began) / 20, `${asked.length} reads`);
  });

  it('gives each reader a copy of its own', async () => {
    await room.write({ list: [1], bytes: Uint8Array.of(1) });
    const [first, second] = await Promise.all([nextOf(room.watch()), nextOf(room.watch())]);
    first.list.push(2);
    first.bytes[0] = 2;
    for (const state of [second, await nextOf(room.watch())]) {
      assert.deepEqual(state, { list: [1], bytes: Uint8Array.of(1) });
    }
  });

  it('lets other work run while it hands a large state to many', async () => {
    await room.write(Array.from({ length: 20_000 }, (_, id) => ({ id })));
    let served = 0;
    const all = Array.from({ length: 100 }, () =>
      room
        .watch()
        .next()
        .then(() => served++),
    );
    while (served === 0) await new Promise(setImmediate);
    assert.ok(served < 100);
    await Promise.all(all);
  });

  it('answers reads that overlap in their order', async () => {
    await room.write(1);
    const watch = room.watch();
    const [first, second] = [nextOf(watch), nextOf(watch)];
    assert.equal(await first, 1);
    await room.write(2);
    assert.equal(await second, 2);
  });

  it('ends at once when its reader stops, and frees the key and then the tracker', async () => {
    const { signal } = new AbortController();
    const [watch, other] = [room.watch({ signal }), room.watch()];
    await Promise.all([watch.next(), other.next()]);
    const waiting = watch.next();
    await watch.return();
    assert.deepEqual([await waiting, await watch.next()], [DONE, DONE]);
    assert.equal(getEventListeners(signal, 'abort').length, 0);
    await room.write(1);
    assert.equal(await nextOf(other), 1);
    assert.ok(!asked.includes('forget'));
    await other.return();
    await eventually(() => assert.deepEqual(asked.slice(-2), ['forget', 'close']));
    assert.equal(await nextOf(room.watch()), 1);
  });

  it('asks nothing of the store if it is never read, or is stopped first', async () => {
    room.watch();
    const stopped = room.watch();
    await stopped.return();
    assert.deepEqual(await stopped.next(), DONE);
    await room.write(1);
    assert.deepEqual(asked, []);
  });

  it('frees the key of an iterator that was dropped', async () => {
    const watches = new Watches(
      async () => store,
      createLogger('error', () => {}),
    );
    const route = { application: 'app', deployment: 'Room', keyed: 'actor' } as never;
    await watches.open(route, { key: 'k' }).next();
    setFlagsFromString('--expose-gc');
    await eventually(() => {
      runInNewContext('gc')();
      return asked.includes('forget');
    });
  });

  it('throws when its signal aborts, or its request does, unless it is detached', async () => {
    const request = new WorkScope({} as never, { requestId: 'r', method: 'm', headers: '' });
    const abort = new AbortController();
    const [own, detached] = scopeStorage.run(request, () => [
      room.watch(),
      room.watch({ detached: true, signal: abort.signal }),
    ]);
    await Promise.all([own.next(), detached.next()]);
    const waiting = own.next();
    request.cancel('abort');
    await assert.rejects(waiting, { name: 'AbortError' });
    await assert.rejects(scopeStorage.run(request, room.watch).next(), { name: 'AbortError' });
    await room.write(1);
    assert.equal(await nextOf(detached), 1);
    abort.abort(new Error('enough'));
    await eventually(() => asked.includes('forget'));
    await assert.rejects(detached.next(), /enough/);
    await assert.rejects(room.watch({ signal: abort.signal }).next(), /enough/);
  });

  it('throws for a record that it cannot read', async () => {
    await store.write(actorStateKey('app', 'Room', 'k'), Buffer.of(9, 9));
    await assert.rejects(room.watch().next(), /format version 9/);
    await eventually(() => asked.includes('forget'));
  });

  it('refuses a missing or bad key, and what is no actor', async () => {
    await assert.rejects(room.handle.$watch().next(), { status: 400, message: /Room needs a key/ });
    await assert.rejects(room.watch({ key: 'k'.repeat(513) }).next(), /over 512 bytes/);
    await assert.rejects(room.watch({ key: '\ud800' }).next(), /not valid Unicode/);
    for (const keyed of [null, 'multiplex']) {
      await assert.rejects(roomIn(store, keyed).watch().next(), /Room is not an actor/);
    }
  });
});

describe('a watch on Redis', () => {
  let redis: Server;
  const command = (...args: string[]) => succeed('redis-cli', ['-p', `${redis.port}`, ...args]);
  async function open(url = redis.url) {
    const { store, logged } = await storeForTest({ kind: 'redis', url, cluster: 'c' });
    return { ...roomIn(store), loggedByStore: logged };
  }

  beforeEach(async () => {
    redis = await startRedis();
  });

  /** All that Redis has run since the last count, but for pings and the counting itself. */
  async function countCommands(): Promise<number> {
    const stats = await command('info', 'commandstats');
    await command('config', 'resetstat');
    return [...stats.matchAll(/^cmdstat_(?!ping|info|config)\S+?:calls=(\d+)/gm)].reduce(
      (sum, [, calls]) => sum + Number(calls),
      0,
    );
  }

  it('costs about as much for a thousand watchers as for one', async () => {
    const cost = async (watchers: number): Promise<number> => {
      const room = await open();
      const key = `${watchers}`;
      await room.write(0, key);
      await countCommands();
      const all = Array.from({ length: watchers }, () => follow(room.watch({ key })));
      for (let count = 1; count <= 20; count++) {
        await eventually(() => all.every((seen) => seen.length === count));
        await room.write(count, key);
      }
      await eventually(() => all.every((seen) => seen.at(-1) === 20));
      return await countCommands();
    };
    const [one, thousand] = [await cost(1), await cost(1000)];
    assert.ok(one > 20 && thousand <= one + 1, `${one} commands, and ${thousand}`);
  });

  it('closes its connections after the last watcher', async () => {
    const watch = (await open()).watch();
    await watch.next();
    assert.match(await command('info', 'clients'), /connected_clients:4\b/);
    await watch.return();
    await eventually(async () => /connected_clients:2\b/.test(await command('info', 'clients')));
  });

  it('goes on through a restart, and starts during one', async () => {
    const room = await open();
    await room.write(1);
    const seen = follow(room.watch());
    await eventually(() => seen.length === 1);
    await redis.stop('SIGKILL');
    const late = follow(room.watch({ key: 'late' }));
    await eventually(() => room.logged.length > 0);
    await redis.start();
    await eventually(() => room.write(2));
    await eventually(() => assert.deepEqual([seen, late], [[1, 2], [undefined]]));
    assert.match(room.logged.join('\n'), /^Watches show no change until the store is back[^\n]*$/);
  });

  it('misses no change whose notice was lost with a connection', async () => {
    const room = await open();
    const seen = follow(room.watch());
    await eventually(() => seen.length === 1);
    await Promise.all([
      command('client', 'kill', 'type', 'pubsub').then((killed) => assert.equal(killed, '1\n')),
      room.write(1),
    ]);
    await eventually(() => seen.at(-1) === 1);
    await room.write(2);
    await eventually(() => seen.at(-1) === 2);
  });

  it('sees a Redis that is emptied', async () => {
    const room = await open();
    await room.write(1);
    const seen = follow(room.watch());
    await eventually(() => seen.length === 1);
    await command('flushall');
    await eventually(() => assert.deepEqual(seen, [1, undefined]));
  });

  const BASIC = 'get set del scan eval evalsha ping info select';
  for (const [title, commands, warnings] of [
    ['needs only the documented commands', `${BASIC} subscribe client|id client|tracking`, 0],
    ['polls, and says so once, if it may not track', BASIC, 1],
  ] as const) {
    it(title, async () => {
      const rights = commands.split(' ').map((name) => `+${name}`);
      const channel = '&__redis__:invalidate';
      await command('acl', 'setuser', 'u', 'on', '>p', '~troupe:*', channel, ...rights);
      const room = await open(redis.url.replace('//', '//u:p@'));
      const seen = follow(room.watch());
      for (const count of [1, 2, 3]) {
        await eventually(() => seen.length === count);
        await room.write(count);
      }
      await eventually(() => assert.deepEqual(seen, [undefined, 1, 2, 3]));
      assert.equal(room.loggedByStore.length, warnings);
      for (const line of room.loggedByStore) assert.match(line, /have to poll.*NOPERM/);
    });
  }
});
