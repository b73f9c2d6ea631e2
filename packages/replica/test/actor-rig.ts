import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { actorStateKey, decodeState } from '@troupe/protocol/codec/actor-state';
import { ServeError } from '@troupe/shared/errors/serve-error';
import { openLmdbStore } from '@troupe/store/lmdb/lmdb-store';
import { type Store, StoreFull, StoreUnavailable } from '@troupe/store/store';
import { keyedReplica, Stops } from './keyed-replica.js';

type Fault = 'refused' | 'unanswered' | 'full';

/** Gives each test of the enclosing suite a real lmdb store, and replicas of one actor on it. */
export function useActors() {
  let folder: string;
  let started = [];
  const claims = new WeakSet();

  class Counter {
    state: any = { count: 0 };
    setup() {
      rig.events.push(`setup ${JSON.stringify(this.state)}`);
    }
    teardown() {
      rig.events.push('teardown');
    }
    read() {
      return this.state;
    }
    async add(stop = '', ms = 0) {
      const { count } = this.state;
      await (ms ? sleep(ms) : rig.stops.pass(stop));
      this.state.count = count + 1;
      return this.state.count;
    }
    async addAndThrow(stop = '') {
      await this.add(stop);
      throw new ServeError(409, 'no');
    }
    async *addEach(...stops) {
      for (const stop of stops) yield await this.add(stop);
    }
    set(state) {
      this.state = state;
    }
    spoil() {
      this.state.callback = () => {};
    }
    respond() {
      const pull = (controller) => sleep(5).then(() => controller.close());
      const start = (controller) => controller.enqueue(Buffer.from('ab'));
      return new Response(new ReadableStream({ start, pull }), {
        headers: { 'content-length': '2', 'x-kept': 'content-length' },
      });
    }
  }

  const rig = {
    store: undefined as Store,
    events: [] as string[],
    stops: new Stops(),
    /** `unanswered` operations take effect, and the others do not. `unlock` is any commit. */
    faults: {} as { lock?: Fault; unlock?: Fault },
    /** The commits that have been sent. Each first passes the stop `commit <number>`, from 1. */
    commits: 0,
    storeKey: (key: string) => actorStateKey('app', 'Keyed', key),
    async stored(key: string) {
      const record = await rig.store.get(rig.storeKey(key));
      return record && decodeState(record);
    },
    async start({ id = 'one', type = Counter as any, alive = ['one', 'two'], ...options } = {}) {
      const store = { lock: faulty('lock'), save: faulty('save'), unlock: faulty('unlock') };
      const spec = { actor: { idleTimeoutMs: 300_000 }, ...options };
      const replica = await keyedReplica(type, spec, { id, store });
      replica.host.ownRoute = { replicas: alive.slice(0, 1), unrouted: alive.slice(1) } as never;
      started.push(replica);
      return replica;
    },
  };

  function faulty(operation: 'lock' | 'save' | 'unlock') {
    const ownStore = rig.store;
    return async (...args) => {
      // A replica goes on trying to free a lock after its test, and the next test has the same tokens.
      if (rig.store !== ownStore) return false;
      // A claim's first use takes the lock. A later `lock` confirms it, for a call that only read.
      const isCommit = claims.has(args[0]);
      if (operation === 'lock') claims.add(args[0]);
      if (isCommit) await rig.stops.pass(`commit ${++rig.commits}`);
      const fault = rig.faults[isCommit ? 'unlock' : 'lock'];
      if (fault === 'full' && operation !== 'lock') throw new StoreFull('secret address');
      if (fault === 'refused') throw new StoreUnavailable('secret address', false);
      const result = await Reflect.apply(rig.store[operation], rig.store, args);
      if (fault === 'unanswered') throw new StoreUnavailable('secret address', true);
      return result;
    };
  }

  beforeEach(async () => {
    folder = mkdtempSync(join(tmpdir(), 'troupe-test-'));
    const store = await openLmdbStore({ stateDir: folder, cluster: 'test' });
    Object.assign(rig, { store, events: [], stops: new Stops(), faults: {}, commits: 0 });
  });

  afterEach(async () => {
    await Promise.all(started.map(({ instances }) => instances.teardown()));
    started = [];
    await rig.store.close();
    rmSync(folder, { recursive: true });
  });

  return rig;
}
