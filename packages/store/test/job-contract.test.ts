import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { JOB_STATUSES, type JobStatus } from '@troupe/protocol/jobs/job';
import { openTransport } from '@troupe/transport/open-transport';
import fc from 'fast-check';
import { defer } from '../../../test/support/cleanup.js';
import { eventually } from '../../../test/support/eventually.js';
import { TemporaryFolder } from '../../../test/support/project.js';
import { type Server, startRedis } from '../../../test/support/servers.js';
import type { Entry, JobStore, Move } from '../src/jobs/job-store.js';
import { serveStore } from '../src/served-store.js';
import type { Store } from '../src/store.js';
import { bytes, LONG_MS, quietLog, storeForTest, textOf } from './stores.js';

/** A real time, since one with 13 digits is what a script might round. */
const T = 1_800_000_000_001;
const ALL = { offset: 0, limit: 1000 };

const entry = (id: string, fields: Partial<Entry> = {}): Entry => ({
  ...{ id, queue: 'q', lane: '', alias: '', status: 'queued', time: T, stamp: 'new' },
  record: bytes(`record ${id}`),
  ...fields,
});
const adding = (id: string, fields?: Partial<Entry>): Move => ({
  entry: entry(id, fields),
  from: 'nothing',
  value: bytes(`input ${id}`),
});
const moving = (from: Entry, status: JobStatus, time = T): Move => ({
  entry: { ...from, status, time, stamp: randomUUID() },
  from: { stamp: from.stamp },
});

for (const kind of ['redis', 'lmdb', 'served'] as const) {
  describe(`the job contract (${kind})`, () => {
    let redis: Server;
    let store: Store;
    let jobs: JobStore;

    before(async () => {
      if (kind === 'redis') redis = await startRedis();
    });
    after(() => redis?.close());

    beforeEach(async () => {
      const cluster = randomUUID();
      ({ store } = await storeForTest(
        kind === 'redis'
          ? { kind, url: redis.url, cluster }
          : { kind: 'lmdb', stateDir: new TemporaryFolder().root, cluster },
      ));
      if (kind === 'served') {
        const sockets = { kind: 'local', folder: new TemporaryFolder().root } as const;
        const transport = await openTransport(sockets, quietLog);
        const listener = await serveStore(transport, store);
        defer(() => listener.close().then(() => transport.close()));
        ({ store } = await storeForTest({ kind }, transport));
      }
      jobs = await store.jobs();
    });

    const take = async (count: number, now = T, queue = 'q') =>
      (await jobs.take(queue, count, 'r:1', now)).taken.map((each) => each.entry);
    const ids = (entries: Entry[]) => entries.map(({ id }) => id).join('');
    const stored = async (id: string) => (await jobs.find(id))!;

    it('gives out due entries earliest first, once, with their values', async () => {
      await jobs.move([adding('c', { time: T + 9 }), adding('b'), adding('a')], T);
      const { taken, nextAt } = await jobs.take('q', 5, 'r:1', T + 8);
      assert.deepEqual(
        taken.map(({ entry, value }) => [
          entry.status,
          entry.time,
          textOf(entry.record),
          textOf(value),
        ]),
        [
          ['running', T + 8, 'record a', 'input a'],
          ['running', T + 8, 'record b', 'input b'],
        ],
      );
      assert.equal(nextAt, T + 9);
      const rivals = await Promise.all([take(1, T + 9), take(1, T + 9)]);
      assert.equal(ids(rivals.flat()), 'c');
      assert.deepEqual(await jobs.take('q', 1, 'r:2', T + 99), { taken: [], nextAt: undefined });
    });

    it('refuses a stale stamp, and then makes none of the moves', async () => {
      await jobs.move([adding('a')], T);
      const [first] = await take(1);
      await jobs.move([moving(first!, 'queued')], T);
      await jobs.take('q', 1, 'r:2', T);
      const late = { ...moving(first!, 'succeeded'), value: bytes('late') };
      assert.equal(await jobs.move([adding('b'), late], T), 'stale');
      assert.equal(await jobs.find('b'), undefined);
      const { entry, value } = (await jobs.findWithValue('a'))!;
      assert.deepEqual([entry.stamp, textOf(value)], ['r:2', 'input a']);
    });

    it('keeps an alias to one entry until that is removed', async () => {
      assert.equal(await jobs.move([adding('a', { alias: 'x' })], T), 'done');
      assert.equal(await jobs.move([adding('b', { alias: 'x' })], T), 'taken');
      assert.equal(await jobs.move([adding('a')], T), 'taken');
      const found = await stored('x');
      assert.equal(found.id, 'a');
      await jobs.move([{ entry: found, from: { stamp: found.stamp }, remove: true }], T);
      assert.deepEqual([await jobs.findWithValue('a'), await jobs.count(T)], [undefined, []]);
      assert.equal(await jobs.move([adding('b', { alias: 'x' })], T), 'done');
    });

    it('holds a queue to its limit, counting the moves that come together', async () => {
      const limited = (id: string) => ({ ...adding(id), maxQueued: 2 });
      assert.equal(await jobs.move([limited('a'), limited('b'), limited('c')], T), 'full');
      assert.equal(await jobs.move([limited('a'), limited('b')], T), 'done');
      assert.equal(await jobs.move([limited('c')], T), 'full');
      await take(1);
      assert.equal(await jobs.move([limited('c')], T), 'done');
    });

    it('passes over a move from "unfinished" once the entry has finished', async () => {
      await jobs.move([adding('a'), adding('b', { time: T + 1 })], T);
      await jobs.move([moving((await take(1))[0]!, 'succeeded')], T);
      const cancel = (id: string): Move => ({
        entry: entry(id, { status: 'cancelled' }),
        from: 'unfinished',
      });
      assert.equal(await jobs.move([cancel('a'), cancel('b'), cancel('unknown')], T), 'done');
      const statuses = await Promise.all(
        ['a', 'b', 'unknown'].map(async (id) => (await jobs.find(id))?.status),
      );
      assert.deepEqual(statuses, ['succeeded', 'cancelled', undefined]);
    });

    it('takes one entry of a lane at a time, and lets lanes take turns', async () => {
      const hot = [...'abc'].map((id) => adding(id, { lane: 'hot' }));
      await jobs.move([...hot, adding('y', { lane: 'cold', time: T + 5 })], T);
      const [first, ...others] = await take(9, T + 1);
      assert.deepEqual([first!.id, others], ['a', []]);
      await jobs.move([moving(first!, 'succeeded')], T + 9);
      assert.equal(ids(await take(9, T + 9)), 'yb');
    });

    it("commits with an actor's state, or neither, and frees the lock", async () => {
      const claim = { key: 'actor', token: 'a' };
      const commit = (moves: Move[], state: string) =>
        jobs.move(moves, T, { claim, change: { value: bytes(state) } });
      assert.equal(await commit([adding('a')], 'unlocked'), 'stale');
      assert.equal(await jobs.find('a'), undefined);
      await store.lock(claim, LONG_MS);
      assert.equal(await commit([adding('a')], 'one'), 'done');
      await store.lock(claim, LONG_MS);
      assert.equal(
        await commit([moving(entry('a', { stamp: 'old' }), 'succeeded')], 'two'),
        'stale',
      );
      const { holder, value } = await store.lock({ ...claim, token: 'b' }, LONG_MS);
      assert.deepEqual([holder, textOf(value), (await stored('a')).status], ['b', 'one', 'queued']);
    });

    it("tells a watcher of a queue's new first entry, and of an entry's end", async () => {
      const heard = { q: 0, a: 0 };
      defer(jobs.watch('q', () => heard.q++));
      defer(jobs.watch('a', () => heard.a++));
      await eventually(() => heard.q > 0 && heard.a > 0);
      const before = { ...heard };
      await jobs.move([adding('a')], T);
      await eventually(() => heard.q > before.q);
      await jobs.move([moving((await take(1))[0]!, 'failed')], T);
      await eventually(() => heard.a > before.a);
    });

    it('lists, counts and takes as a plain model does, whatever the moves and the clock', async () => {
      const step = fc.record({
        action: fc.constantFrom('add', 'add', 'take', 'requeue', 'finish', 'remove'),
        pick: fc.nat(20),
        lane: fc.constantFrom('', 'x', 'y'),
        time: fc.nat(6),
        now: fc.nat(6),
      });
      let run = 0;
      const property = fc.asyncProperty(
        fc.array(step, { minLength: 20, maxLength: 30 }),
        async (steps) => {
          const queue = `q${run++}`;
          const model = new Map<string, Entry>();
          const having = (status: JobStatus) =>
            [...model.values()]
              .filter((each) => each.status === status)
              .sort((a, b) => a.time - b.time || (a.id < b.id ? -1 : 1));
          const takeSome = async (count: number, now: number) => {
            const taken = await take(count, now, queue);
            for (const each of taken) {
              const sameLane = ({ lane }: Entry) => lane !== '' && lane === each.lane;
              assert.ok(model.get(each.id)!.status === 'queued' && model.get(each.id)!.time <= now);
              assert.equal(having('running').some(sameLane), false);
              assert.equal(having('queued').find(sameLane)?.id ?? each.id, each.id);
              model.set(each.id, each);
            }
            return taken;
          };
          const make = async (move: Move, now: number) => {
            assert.equal(await jobs.move([move], now), 'done');
            if (move.remove) model.delete(move.entry.id);
            else model.set(move.entry.id, move.entry);
          };
          for (const [at, { action, pick, lane, ...times }] of steps.entries()) {
            const [time, now] = [T + times.time, T + times.now];
            const some = [...model.values()][pick % model.size];
            if (action === 'take') await takeSome(1 + (pick % 3), now);
            else if (action === 'add' || !some)
              await make(adding(`${queue}-${at}`, { queue, lane, time }), now);
            else if (action === 'remove')
              await make({ ...moving(some, some.status), remove: true }, now);
            else await make(moving(some, action === 'finish' ? 'failed' : 'queued', time), now);
          }
          const counts = (await jobs.count(T + 3)).find((each) => each.queue === queue);
          for (const status of JOB_STATUSES) {
            assert.equal(ids(await jobs.list(queue, status, ALL)), ids(having(status)));
            assert.equal(counts?.[status] ?? 0, having(status).length);
          }
          const due = having('queued').filter(({ time }) => time <= T + 3);
          assert.equal(counts?.due ?? 0, due.length);
          assert.equal(
            ids(await jobs.list(queue, 'queued', { offset: 1, limit: 2, until: T + 3 })),
            ids(due.slice(1, 3)),
          );
          assert.equal(
            counts?.hasExpired ?? false,
            having('failed').some(({ time }) => time <= T + 3),
          );

          // Nothing is stranded: finishing whatever runs empties the queue.
          do for (const each of having('running')) await make(moving(each, 'succeeded'), T + 9);
          while ((await takeSome(9, T + 9)).length > 0);
          assert.deepEqual(having('queued'), []);
        },
      );
      await fc.assert(property, { seed: 14, numRuns: kind === 'served' ? 5 : 25 });
    });
  });
}
