import assert from 'node:assert/strict';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { context } from '@troupe/sdk/context';
import { ServeError } from '@troupe/shared/errors/serve-error';
import { eventually } from '../../../test/support/eventually.js';
import { keyedReplica, Stops } from './keyed-replica.js';

describe('multiplexing', () => {
  let events: string[];
  let stops: Stops;
  let broken: Set<string>;
  let alive: number;
  let mostAlive: number;

  class Model {
    key = context().key;
    config: unknown;
    users = 0;
    gone = false;

    async step(name: string) {
      events.push(`${name} ${this.key}`);
      await stops.pass(`${name} ${this.key}`);
      if (broken.has(`${name} ${this.key}`)) throw new ServeError(404, `${name} broke`);
    }
    async setup() {
      mostAlive = Math.max(mostAlive, ++alive);
      await this.step('setup');
    }
    async reconfigure(config) {
      await this.step('reconfigure');
      this.config = config;
    }
    checkHealth() {
      return this.step('checkHealth');
    }
    async teardown() {
      if (this.users > 0) events.push('TORN DOWN IN USE');
      this.gone = true;
      await this.step('teardown');
      await nextTurn();
      alive--;
    }
    async use(stop = '', ms = 0) {
      assert.ok(!this.gone);
      this.users++;
      await (ms ? sleep(ms) : stops.pass(stop));
      this.users--;
      return this.key;
    }
    readConfig() {
      return this.config;
    }
  }

  const start = (maxPerReplica: number, options = {}) =>
    keyedReplica(Model, { multiplex: { maxPerReplica }, ...options });

  beforeEach(() => {
    [events, stops, broken, alive, mostAlive] = [[], new Stops(), new Set(), 0, 0];
  });

  it('loads a key once, however many wait, while loaded keys are served', async () => {
    const { call, metric } = await start(2);
    await call('warm', 'use');
    const load = stops.hold('setup a');
    const calls = Array.from({ length: 10 }, () => call('a', 'use'));
    await load.reached;
    assert.equal(await call('warm', 'use'), 'warm');
    load.open();
    assert.deepEqual(await Promise.all(calls), Array(10).fill('a'));
    assert.deepEqual(events, ['setup warm', 'setup a']);
    assert.equal(await metric('keyed_loads_total', 'loaded'), 2);
  });

  it('evicts the least recently used, and loads only when its teardown has ended', async () => {
    const { call, metric } = await start(2);
    for (const key of ['a', 'b', 'a', 'c']) await call(key, 'use');
    assert.deepEqual(events, ['setup a', 'setup b', 'teardown b', 'setup c']);
    assert.equal(mostAlive, 2);
    assert.deepEqual(
      [await metric('keyed_instances'), await metric('keyed_evictions_total')],
      [2, 1],
    );
  });

  it('passes over an instance in use', async () => {
    const { call } = await start(2);
    const work = stops.hold('work');
    const long = call('a', 'use', 'work');
    await work.reached;
    for (const key of ['b', 'c']) await call(key, 'use');
    work.open();
    await long;
    assert.deepEqual(events, ['setup a', 'setup b', 'teardown b', 'setup c']);
  });

  it('gives room in order of arrival, and none to a call that has left', async () => {
    const { call } = await start(1);
    const work = stops.hold('work');
    const first = call('a', 'use', 'work');
    await work.reached;
    const [b, c, d] = ['b', 'c', 'd'].map((key) => call(key, 'use'));
    await call('a', 'use');
    c.cancel();
    assert.equal(await c, 'cancelled');
    work.open();
    await Promise.all([first, b, d]);
    const loads = events.filter((event) => event.startsWith('setup'));
    assert.deepEqual(loads, ['setup a', 'setup b', 'setup d']);
  });

  it('serves a new key beside one long call and a key that is never idle', async () => {
    const { call } = await start(2);
    const work = stops.hold('work');
    const long = call('long', 'use', 'work');
    await work.reached;
    await call('hot', 'use');
    let served = false;
    const hammers = [7, 11, 13, 17].map(async (ms) => {
      while (!served) assert.equal(await call('hot', 'use', '', ms), 'hot');
    });
    assert.equal(await call('new', 'use'), 'new');
    served = true;
    work.open();
    await Promise.all([long, ...hammers]);
  });

  it('finishes a load whose callers have left, and keeps it for the next', async () => {
    const { call } = await start(1);
    const load = stops.hold('setup a');
    const impatient = call('a', 'use');
    await load.reached;
    impatient.cancel();
    await impatient;
    const next = call('a', 'use');
    load.open();
    assert.equal(await next, 'a');
    assert.deepEqual(events, ['setup a']);
  });

  it('fails only the callers of a failed load, and tries again', async () => {
    const { call, metric } = await start(1);
    broken.add('setup a');
    const results = await Promise.allSettled(['a', 'a', 'b'].map((key) => call(key, 'use')));
    const outcomes = results.map((result: any) => result.value ?? result.reason.status);
    assert.deepEqual(outcomes, [404, 404, 'b']);
    broken.clear();
    assert.equal(await call('a', 'use'), 'a');
    assert.ok((await metric('keyed_loads_total', 'failed')) >= 1);
  });

  it('gives up on an over-long load, and tears it down if it ever ends', async () => {
    const { call, host } = await start(1, { startupTimeoutMs: 20 });
    const load = stops.hold('setup a');
    await assert.rejects(call('a', 'use'), { status: 503, message: /within 20 ms/ });
    host.spec.startupTimeoutMs = 60_000;
    assert.equal(await call('b', 'use'), 'b');
    load.open();
    await eventually(() => events.includes('teardown a'));
    assert.equal(await call('a', 'use'), 'a');
  });

  it('goes on past a teardown that throws or hangs', async () => {
    const { call, logs } = await start(1, { gracefulShutdownTimeoutMs: 200 });
    broken.add('teardown a');
    stops.hold('teardown b');
    for (const key of ['a', 'b', 'c']) assert.equal(await call(key, 'use'), key);
    assert.match(logs[0].message, /teardown\(\) threw/);
    assert.match(logs[1].message, /teardown\(\) took more than 200 ms/);
  });

  it('configures every instance, also one that was loading at the time', async () => {
    const { call, host, instances } = await start(2, { userConfig: 1 });
    await call('a', 'use');
    const configuring = stops.hold('reconfigure b');
    const loading = call('b', 'readConfig');
    await configuring.reached;
    host.spec = { ...host.spec, userConfig: 2 };
    await instances.reconfigure(2);
    configuring.open();
    assert.deepEqual([await call('a', 'readConfig'), await loading], [2, 2]);
  });

  it('checks and tears down every instance, but never both at once', async () => {
    const { call, instances } = await start(2);
    for (const key of ['a', 'b']) await call(key, 'use');
    broken.add('checkHealth b');
    const check = stops.hold('checkHealth a');
    const checked = assert.rejects(instances.checkHealth(), /checkHealth broke/);
    const tornDown = instances.teardown();
    await eventually(() => events.includes('teardown b'));
    assert.ok(!events.includes('teardown a'));
    check.open();
    await Promise.all([checked, tornDown]);
    assert.equal(alive, 0);
  });

  it('keeps its bound through a storm of calls and cancellations', async () => {
    const { call } = await start(3);
    let seed = 7;
    const random = (below: number) => {
      seed = (seed * 48_271) % 2_147_483_647;
      return seed % below;
    };
    const client = async () => {
      for (let count = 0; count < 40; count++) {
        const key = `k${random(8)}`;
        const pending = call(key, 'use', '', random(3));
        const leaves = random(5) === 0;
        if (leaves) await nextTurn().then(pending.cancel);
        const answer = await pending;
        assert.ok(answer === key || (leaves && answer === 'cancelled'));
      }
    };
    await Promise.all(Array.from({ length: 12 }, client));
    assert.equal(mostAlive, 3);
    assert.ok(!events.includes('TORN DOWN IN USE'));
  });

  it('refuses a call with no key', async () => {
    const { call } = await start(1);
    await assert.rejects(call(undefined, 'use'), { status: 400 });
  });
});
