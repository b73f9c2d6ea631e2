import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { eventually } from '../../../test/support/eventually.js';
import { MAX_CACHED_ACTORS, MAX_CACHED_BYTES } from '../src/instances/actor/actor-cache.js';
import { useActors } from './actor-rig.js';

describe("an actor's state", () => {
  const rig = useActors();

  it('is in the store by the time of the reply, and is loaded before setup()', async () => {
    assert.equal(await (await rig.start()).call('k', 'add'), 1);
    assert.deepEqual(await rig.stored('k'), { count: 1 });
    assert.equal(await (await rig.start({ id: 'two' })).call('k', 'add'), 2);
    assert.deepEqual(rig.events, ['setup {"count":0}', 'setup {"count":1}']);
  });

  it('is not written by a call that only reads', async () => {
    const { call, metric } = await rig.start();
    await call('k', 'read');
    assert.equal(await rig.stored('k'), undefined);
    await call('k', 'add');
    await call('k', 'read');
    const commits = await Promise.all(
      ['committed', 'unchanged'].map((each) => metric('actor_commits_total', each)),
    );
    assert.deepEqual(commits, [1, 2]);
  });

  it('is saved when a caller has seen an initial value that would not come again', async () => {
    class Session {
      state = { id: randomUUID() };
      id() {
        return this.state.id;
      }
    }
    const id = await (await rig.start({ type: Session })).call('k', 'id');
    assert.equal(await (await rig.start({ type: Session, id: 'two' })).call('k', 'id'), id);
  });

  it('is put back by a throw, stored or not, on the same instance', async () => {
    const { call } = await rig.start();
    for (const count of [1, 2]) {
      await assert.rejects(call('k', 'addAndThrow'), { status: 409 });
      assert.equal(await call('k', 'add'), count);
    }
    assert.equal(rig.events.length, 1);
  });

  it('keeps what setup() added through a throw, and through bytes changed in place', async () => {
    class Migrating {
      state: any = {};
      setup() {
        this.state.bytes ??= Uint8Array.of(1);
      }
      bump(fails) {
        this.state.bytes[0]++;
        if (fails) throw new Error('no');
        return this.state.bytes[0];
      }
    }
    const { call } = await rig.start({ type: Migrating });
    for (const _ of [1, 2]) await assert.rejects(call('k', 'bump', true));
    assert.equal(await call('k', 'bump', false), 2);
  });

  it("commits at a stream's clean end, and not if it is cancelled", async () => {
    const { call } = await rig.start();
    const second = rig.stops.hold('second');
    const stream = call('k', 'addEach', '', 'second');
    await second.reached;
    assert.equal(await rig.stored('k'), undefined);
    stream.cancel();
    const next = call('k', 'addEach', '', '');
    second.open();
    assert.deepEqual(await next, [1, 2]);
    assert.deepEqual(await rig.stored('k'), { count: 2 });
  });

  it('sends a streamed Response with no length, so it is not whole before the commit', async () => {
    const { call, lastHeaders } = await rig.start();
    await call('k', 'respond');
    assert.deepEqual(lastHeaders(), ['x-kept', 'content-length']);
  });

  it('is deleted by undefined, and the initializer stands again', async () => {
    const { call } = await rig.start();
    await call('k', 'add');
    await call('k', 'set', undefined);
    assert.deepEqual(await call('k', 'read'), { count: 0 });
    assert.deepEqual(await rig.store.keys(''), []);
  });

  it('may be null, false, 0 or empty', async () => {
    const [one, two] = [await rig.start(), await rig.start({ id: 'two' })];
    for (const value of [null, false, 0, '']) {
      await one.call('k', 'set', value);
      assert.equal(await two.call('k', 'read'), value);
    }
  });

  it('is refused and put back if it is too large or cannot be encoded', async () => {
    const { call, metric } = await rig.start();
    await call('k', 'add');
    await assert.rejects(call('k', 'set', 'x'.repeat(2 ** 20)), { status: 413, message: /1 MiB/ });
    await assert.rejects(call('k', 'spoil'), /state cannot be saved.*function.*\.callback/);
    assert.deepEqual(await call('k', 'read'), { count: 1 });
    assert.equal(await metric('actor_commits_total', 'refused'), 2);
  });

  it('is never overwritten when its format is unknown', async () => {
    const { call } = await rig.start();
    await rig.store.write(rig.storeKey('k'), Buffer.of(2, 0));
    await assert.rejects(call('k', 'set', 1), /format version 2/);
    assert.deepEqual([...(await rig.store.get(rig.storeKey('k')))], [2, 0]);
  });

  it('is changed by one call at a time, in order, while other keys go on', async () => {
    const { call } = await rig.start({ maxOngoingRequests: 4 });
    const first = rig.stops.hold('first');
    const calls = ['first', '', '', '', '', ''].map((stop) => call('busy', 'add', stop));
    await first.reached;
    assert.equal(await call('other', 'add'), 1);
    first.open();
    assert.deepEqual(await Promise.all(calls), [1, 2, 3, 4, 5, 6]);
  });

  it('serves the next call from a setup() that outlasted the first', async () => {
    class Slow {
      async setup() {
        rig.events.push('setup');
        await rig.stops.pass('setup');
      }
      ping() {
        return 'pong';
      }
    }
    const { call } = await rig.start({ type: Slow });
    const setup = rig.stops.hold('setup');
    const impatient = call('k', 'ping');
    await setup.reached;
    impatient.cancel();
    assert.equal(await impatient, 'cancelled');
    const next = call('k', 'ping');
    setup.open();
    assert.equal(await next, 'pong');
    assert.deepEqual(rig.events, ['setup']);
  });

  it('outlives an idle instance, and a busy one is never idle', async () => {
    const { call, metric } = await rig.start({ actor: { idleTimeoutMs: 1 } });
    const work = rig.stops.hold('work');
    const busy = call('busy', 'add', 'work');
    await work.reached;
    await call('k', 'add');
    await eventually(() => rig.events.includes('teardown'));
    assert.equal(await metric('keyed_instances'), 1);
    work.open();
    assert.deepEqual([await busy, await call('k', 'add')], [1, 2]);
  });

  it('is cached for only so many keys', async () => {
    const { call, metric } = await rig.start({ maxOngoingRequests: 512 });
    await call('first', 'add');
    for (let from = 0; from < MAX_CACHED_ACTORS + 512; from += 512) {
      await Promise.all(Array.from({ length: 512 }, (_, at) => call(`k${from + at}`, 'read')));
    }
    assert.equal(await metric('keyed_instances'), MAX_CACHED_ACTORS);
    assert.equal(await call('first', 'add'), 2);
  });

  it('is cached for only so many bytes', async () => {
    const { call, metric } = await rig.start();
    const state = Buffer.alloc(1_000_000);
    const fit = Math.floor(MAX_CACHED_BYTES / state.length);
    for (let key = 0; key < fit + 3; key++) await call(`k${key}`, 'set', state);
    await eventually(async () => (await metric('keyed_instances')) === fit);
  });
});
