import assert from 'node:assert/strict';
import { mock } from 'node:test';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { startHandleCall } from '@troupe/router/handle-call';
import { scopeStorage } from '@troupe/sdk/scope';
import { ServeError } from '@troupe/shared/errors/serve-error';
import { eventually } from '../../../test/support/eventually.js';
import { JobDesk } from '../src/jobs/job-desk.js';
import { useActors } from './actor-rig.js';

describe('a hot actor', () => {
  const rig = useActors();
  /** The clock moves only when a test says so, and so every call counts as quick. */
  let now: number;
  let ran: string[];
  let told: string[];

  const router = {
    route: { deployment: 'Other', requestTimeoutMs: 1000 },
    submit: (call) => told.push(call.query.method),
  };
  const desk = new JobDesk('app', {
    use: (work) => work({ add: () => told.push('job') }),
  } as never);

  class Tally {
    state: any = { count: 0 };
    setup() {
      rig.events.push('setup');
    }
    /** One method, so that one call of it shows all of these to be quick. */
    run(action: string) {
      ran.push(action);
      return this[action]();
    }
    add() {
      return ++this.state.count;
    }
    read() {
      return this.state.count;
    }
    fail() {
      this.state.count += 100;
      throw new ServeError(409, 'no');
    }
    refuse() {
      throw new ServeError(409, 'no', { details: this.state });
    }
    async wait() {
      await rig.stops.pass('wait');
      return this.add();
    }
    clear() {
      this.state = undefined;
    }
    slow() {
      now += 20;
    }
    async *stream() {
      yield this.state.count;
    }
    tell() {
      const caller = scopeStorage.getStore() as never;
      const { value } = startHandleCall(router as never, 'handle', [], {}, caller);
      value.catch((error) => told.push(`handle ${error.status}`));
      const target = { application: 'app', deployment: 'Other', method: 'work', settings: {} };
      desk.submit(target as never, { input: 1 } as never, true).catch((error) => {
        if (error instanceof ServeError) told.push(`job ${error.status}`);
      });
    }
  }

  beforeEach(() => {
    [now, ran, told] = [performance.now(), [], []];
    mock.method(performance, 'now', () => now);
  });
  afterEach(() => mock.restoreAll());

  /** Makes the calls, and holds the first one's commit until `ahead` of them have run. */
  async function queue(actions: string[], ahead = actions.length, options = {}) {
    const replica = await rig.start({ type: Tally, ...options });
    const commit = rig.stops.hold('commit 1');
    const answered: unknown[] = [];
    const calls = actions.map((action) => replica.call('k', 'run', action));
    const outcomes = Promise.all(
      calls.map(async (call) => {
        const outcome = await call.catch(({ status }) => `error ${status}`);
        answered.push(outcome);
        return outcome;
      }),
    );
    await eventually(() => ran.length === ahead);
    for (let turn = 0; turn < 20; turn++) await nextTurn();
    return { ...replica, commit, calls, answered, outcomes };
  }

  /** As `queue`, on a key that is hot already, so that the first commit keeps the lock. */
  async function queueHot(actions: string[], ahead = actions.length, options = {}) {
    const replica = await rig.start({ type: Tally, ...options });
    mock.method(rig, 'start', async () => replica, { times: 1 });
    await replica.call('k', 'run', 'read');
    [rig.commits, ran] = [0, []];
    return await queue(actions, ahead);
  }

  it('frees the lock with the commit of a call that comes alone', async () => {
    const { commit, outcomes } = await queue(['add']);
    commit.open();
    assert.deepEqual(await outcomes, [1]);
    const probe = { key: rig.storeKey('k'), token: 'probe' };
    assert.equal((await rig.store.lock(probe, 1)).holder, 'probe');
    assert.equal(rig.commits, 1);
  });

  it('runs calls while a commit is on its way, and commits them together', async () => {
    const { commit, answered, outcomes, metric } = await queueHot(Array(50).fill('add'));
    assert.deepEqual(answered, []);
    const second = rig.stops.hold('commit 2');
    commit.open();
    await eventually(() => answered.length > 0);
    assert.deepEqual([answered, await rig.stored('k')], [[1], { count: 1 }]);
    second.open();
    assert.deepEqual(
      await outcomes,
      Array.from({ length: 50 }, (_, at) => at + 1),
    );
    assert.equal(rig.commits, 2);
    assert.deepEqual(await rig.stored('k'), { count: 50 });
    assert.equal(await metric('actor_commits_total', 'committed'), 50);
  });

  it('undoes only the call that throws, whose error waits for the state that it saw', async () => {
    const { commit, answered, outcomes } = await queueHot(['add', 'add', 'fail', 'add', 'fail']);
    assert.deepEqual(answered, []);
    commit.open();
    assert.deepEqual(await outcomes, [1, 2, 'error 409', 3, 'error 409']);
    assert.deepEqual(await rig.stored('k'), { count: 3 });
  });

  it("shows no later call's change in an error's details", async () => {
    const { commit, calls } = await queueHot(['add', 'refuse', 'add']);
    commit.open();
    await assert.rejects(calls[1], { details: { count: 1 } });
  });

  it('answers a call while a later one is still running', async () => {
    const wait = rig.stops.hold('wait');
    const { commit, calls } = await queueHot(['add', 'add', 'wait']);
    commit.open();
    assert.deepEqual([await calls[0], await calls[1]], [1, 2]);
    wait.open();
    assert.equal(await calls[2], 3);
  });

  it('starts a method that has been slow only when the replies before it have left', async () => {
    const { commit, answered, outcomes } = await queueHot(['slow', 'add'], 1);
    assert.deepEqual(ran, ['slow']);
    const add = mock.method(Tally.prototype, 'add', () => answered.length);
    commit.open();
    assert.deepEqual([(await outcomes)[1], add.mock.callCount()], [1, 1]);
  });

  it('takes no slot for the calls that wait for their commit', async () => {
    const { commit, call, outcomes } = await queueHot(['add', 'add'], 2, { maxOngoingRequests: 1 });
    assert.equal(await call('other', 'run', 'add'), 1);
    commit.open();
    assert.deepEqual(await outcomes, [1, 2]);
  });

  it('holds back chunks, handle calls and jobs until the state before them is on disk', async () => {
    const { commit, calls, outcomes } = await queueHot(['add', 'tell', 'stream']);
    assert.deepEqual([told, calls[2].chunks], [[], []]);
    commit.open();
    assert.deepEqual(await outcomes, [1, undefined, [1]]);
    await eventually(() => assert.deepEqual(told.toSorted(), ['handle', 'job']));
  });

  for (const [fault, first, count] of [
    ['refused', 'error 503', 0],
    ['full', 'error 503', 0],
    ['unanswered', 'error 502', 1],
  ] as const) {
    it(`fails every call that saw the state of a commit that is ${fault}`, async () => {
      const actions = ['add', 'add', 'read', 'fail', 'tell', 'stream'];
      const { commit, calls, call, outcomes } = await queueHot(actions);
      rig.faults.unlock = fault;
      commit.open();
      assert.deepEqual(await outcomes, [first, ...Array(5).fill('error 503')]);
      assert.deepEqual([told.toSorted(), calls[5].chunks], [['handle 503', 'job 503'], []]);
      rig.faults = {};
      assert.equal(await call('k', 'run', 'read'), count);
    });
  }

  it('gives 502 only to those calls of an unanswered commit that changed the state', async () => {
    const { commit, calls, outcomes } = await queueHot(['add', 'read', 'add', 'fail']);
    const second = rig.stops.hold('commit 2');
    commit.open();
    await calls[0];
    rig.faults.unlock = 'unanswered';
    second.open();
    assert.deepEqual(await outcomes, [1, 'error 503', 'error 502', 'error 503']);
  });

  it('commits and answers nothing once another replica has taken the key', async () => {
    const wait = rig.stops.hold('wait');
    const { commit, call, calls, outcomes } = await queueHot(['read', 'add', 'wait']);
    const thief = { key: rig.storeKey('k'), token: 'thief' };
    await rig.store.lock(thief, 60_000, (await rig.store.lock(thief, 1)).holder);
    commit.open();
    await assert.rejects(calls[1], /lost the key/);
    wait.open();
    assert.deepEqual(await outcomes, Array(3).fill('error 503'));
    await rig.store.unlock(thief);
    assert.equal(await call('k', 'run', 'add'), 1);
  });

  it('puts back only the change of a call that is cancelled in its stream', async () => {
    const { commit, calls, call } = await queueHot(['add', 'add', 'stream']);
    calls[2].cancel();
    commit.open();
    assert.deepEqual(await Promise.all(calls), [1, 2, 'cancelled']);
    assert.equal(await call('k', 'run', 'read'), 2);
  });

  it('gives the call after a deletion a new instance', async () => {
    const { commit, outcomes } = await queueHot(['add', 'clear', 'add'], 2);
    commit.open();
    assert.deepEqual(await outcomes, [1, undefined, 1]);
    assert.deepEqual(rig.events, ['setup', 'setup']);
  });

  it('takes a new lock for a call whose deadline the old one would not outlast', async () => {
    const { commit, callWithin } = await queueHot(['add']);
    const lock = mock.method(rig.store, 'lock');
    const patient = callWithin(600_000, 'k', 'run', 'add');
    commit.open();
    assert.equal(await patient, 2);
    assert.ok(lock.mock.calls[0].arguments[1] > 600_000);
  });

  it('gives another replica its turn while its own queue never empties', async () => {
    mock.restoreAll();
    const [busy, other] = [
      await rig.start({ type: Tally }),
      await rig.start({ type: Tally, id: 'two' }),
    ];
    const counts: number[] = [];
    let turns = 0;
    const callers = Array.from({ length: 16 }, async () => {
      while (turns < 2) counts.push(await busy.call('k', 'run', 'add'));
    });
    await eventually(() => counts.length > 16);
    for (; turns < 2; turns++) counts.push(await other.call('k', 'run', 'add'));
    await Promise.all(callers);
    assert.deepEqual([new Set(counts).size, Math.max(...counts)], [counts.length, counts.length]);
  });
});
