import assert from 'node:assert/strict';
import { mock } from 'node:test';
import { eventually } from '../../../test/support/eventually.js';
import { useActors } from './actor-rig.js';

describe('an actor on two replicas', () => {
  const rig = useActors();
  const lost = { status: 503, message: /lost the key/ };

  /** Replica one is in the midst of `method` when replica two, which thinks it dead, adds 1. */
  async function overtake(method: string, ...args) {
    const [one, two] = [await rig.start(), await rig.start({ id: 'two', alive: ['two'] })];
    const frozen = rig.stops.hold('frozen');
    const stale = one.call('k', method, ...args);
    await frozen.reached;
    assert.equal(await two.call('k', 'add'), 1);
    frozen.open();
    await assert.rejects(stale, lost);
    assert.equal(await one.call('k', 'add'), 2);
    return { one, stale };
  }

  it('loses no change when both get calls, and answers from no old instance', async () => {
    const replicas = [await rig.start(), await rig.start({ id: 'two' })];
    const calls = Array.from({ length: 60 }, (_, at) => replicas[at % 2].call('k', 'add', '', 1));
    assert.equal(new Set(await Promise.all(calls)).size, 60);
    for (const { call } of replicas) assert.deepEqual(await call('k', 'read'), { count: 60 });
  });

  it('lets a waiting replica in between the calls of a busy one', async () => {
    const [busy, other] = [await rig.start(), await rig.start({ id: 'two' })];
    const backlog = Array.from({ length: 60 }, () => busy.call('k', 'add', '', 100));
    await backlog[0];
    assert.ok((await other.call('k', 'add')) < 30);
    for (const call of backlog.toReversed()) call.cancel();
    await Promise.all(backlog);
  });

  it('waits for a holder that is draining, until the call is cancelled or expires', async () => {
    const [one, two] = [await rig.start(), await rig.start({ id: 'two' })];
    const work = rig.stops.hold('work');
    const draining = two.call('k', 'add', 'work');
    await work.reached;
    await assert.rejects(one.callWithin(600, 'k', 'add'), { status: 504 });
    const leaver = one.call('k', 'add');
    await one.call('other', 'add');
    leaver.cancel();
    await leaver;
    const patient = one.call('k', 'add');
    work.open();
    assert.deepEqual(await Promise.all([leaver, draining, patient]), ['cancelled', 1, 2]);
  });

  it('refuses the commit of an owner that was overtaken', async () => {
    const { one } = await overtake('add', 'frozen');
    assert.equal(await one.metric('actor_commits_total', 'fenced'), 1);
  });

  it('withholds its error too', () => overtake('addAndThrow', 'frozen'));

  it('sends no more of its stream', async () => {
    const { stale } = await overtake('addEach', '', 'frozen');
    assert.deepEqual(stale.chunks, [1]);
  });

  it('does not take a lock that is free again for one that it never lost', async () => {
    const one = await rig.start();
    const frozen = rig.stops.hold('frozen');
    const stale = one.call('k', 'addEach', 'frozen');
    await frozen.reached;
    await (await rig.start({ id: 'two', alive: ['two'] })).call('k', 'set', { count: 9 });
    frozen.open();
    await assert.rejects(stale, lost);
    assert.deepEqual(await rig.stored('k'), { count: 9 });
  });

  it('renews the lock of a stream whose reader has stalled', async () => {
    const { callWithin } = await rig.start();
    const stream = callWithin(500, 'k', 'addEach', ...Array(200).fill(''));
    await eventually(() => stream.chunks.length === 128);
    const lock = mock.method(rig.store, 'lock');
    await eventually(() => lock.mock.callCount() > 0);
    assert.equal((await lock.mock.calls[0].result).holder, 'one:0');
    stream.cancel();
    await stream;
  });
});

describe('an actor whose store fails', () => {
  const rig = useActors();

  it('runs nothing without the lock, and tells the address only to the log', async () => {
    const { call, logs } = await rig.start();
    rig.faults.lock = 'refused';
    const error = await call('k', 'add').catch((thrown) => thrown);
    assert.equal(error.status, 503);
    assert.doesNotMatch(error.message, /secret/);
    assert.match(logs[0].message, /secret address/);
    assert.deepEqual(rig.events, []);
  });

  it('gives 503 for a refused commit, puts the state back, and takes over its own lock', async () => {
    const { call } = await rig.start();
    rig.faults.unlock = 'refused';
    for (const method of ['add', 'addAndThrow', 'read']) {
      await assert.rejects(call('k', method), { status: 503 });
    }
    rig.faults = {};
    assert.equal(await call('k', 'add'), 1);
  });

  it('gives 502 for an unanswered commit, and then believes only the store', async () => {
    const { call, metric } = await rig.start();
    rig.faults.unlock = 'unanswered';
    await assert.rejects(call('k', 'add'), { status: 502 });
    await assert.rejects(call('k', 'read'), { status: 503 });
    rig.faults = {};
    assert.equal(await call('k', 'add'), 2);
    assert.deepEqual(rig.events, ['setup {"count":0}', 'teardown', 'setup {"count":1}']);
    assert.equal(await metric('actor_commits_total', 'unknown'), 1);
  });

  for (const lock of [undefined, 'unanswered'] as const) {
    it(`frees a lock that it ${lock ? 'may have' : 'has'} left standing, once it can`, async () => {
      const { call } = await rig.start();
      rig.faults = { lock, unlock: 'refused' };
      await assert.rejects(call('k', 'add'), { status: 503 });
      const probe = { key: rig.storeKey('k'), token: 'probe' };
      assert.match((await rig.store.lock(probe, 1)).holder, /^one:/);
      rig.faults = {};
      const isFree = async () => (await rig.store.lock(probe, 1)).holder === 'probe';
      await eventually(isFree, { timeoutMs: 10_000 });
    });
  }
});
