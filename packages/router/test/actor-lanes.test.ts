import assert from 'node:assert/strict';
import { mock } from 'node:test';
import { Say } from '@troupe/protocol/call/messages';
import { encodeValue } from '@troupe/protocol/codec/codec';
import { defer } from '../../../test/support/cleanup.js';
import { Router } from '../src/router.js';
import { ValueCall } from '../src/value-call.js';

describe("a router's calls to a hot actor", () => {
  let now: number;

  beforeEach(() => {
    now = performance.now();
    mock.method(performance, 'now', () => now);
  });
  afterEach(() => mock.restoreAll());

  /** A router whose replicas are lists of what was sent to them. It starts with replica `a`. */
  function setUp({ slots = 4, isOld = false } = {}) {
    const replicas: any = {};
    const connect = (id, handlers) => {
      const replica = { handlers, held: [], frames: 0 };
      replicas[id] = replica;
      const send = ([say, callId, , , , method]) => {
        if (say === Say.query) replica.held.push({ callId, method, frame: replica.frames });
        return replica.frames++;
      };
      return { send, peerCan: () => !isOld, close() {}, silentMs: 0 };
    };
    const route: any = {
      deployment: 'Cart',
      keyed: 'actor',
      replicas: ['a'],
      unrouted: [],
      maxOngoingRequests: slots,
      maxQueuedRequests: 1000,
      idempotent: false,
    };
    const router = new Router(route, { connect, downMs: 0 } as never, () => {});
    defer(() => router.retire('the test is over'));
    replicas.a.handlers.opened();

    const call = (method: string, body = Buffer.alloc(0)) => {
      const query = { origin: 'handle', method, requestId: '', headers: '', body, key: method[0] };
      const pending = new ValueCall(query as never, 60_000);
      router.submit(pending.call);
      return pending;
    };
    const answer = (id = 'a') => {
      const { callId } = replicas[id].held.shift();
      replicas[id].handlers.message([Say.result, callId, 'value', 200, []], encodeValue(id));
    };
    return {
      replicas,
      call,
      answer,
      calls: (...methods: string[]) => methods.map((method) => call(method)),
      held: (id = 'a') => replicas[id].held.map(({ method }) => method).join(' '),
      /** Three quick answers, which let key `x` have four calls out. The last of `x0` stays. */
      warmUp() {
        for (let count = 0; count < 4; count++) call('x0');
        for (let count = 0; count < 3; count++) answer();
      },
      moveTo(id: string) {
        router.update({ ...route, replicas: [id], unrouted: ['a'] });
        replicas[id].handlers.opened();
      },
    };
  }

  it('sends one more ahead for each quick answer, and none after a slow one', () => {
    const { calls, answer, held } = setUp();
    calls('x1', 'x2', 'x3', 'x4', 'x5', 'x6', 'x7');
    assert.equal(held(), 'x1');
    answer();
    assert.equal(held(), 'x2 x3');
    answer();
    assert.equal(held(), 'x3 x4 x5');
    now += 1000;
    for (const expected of ['x4 x5', 'x5', 'x6']) {
      answer();
      assert.equal(held(), expected);
    }
  });

  it('sends none behind a call that is taking long', () => {
    const { warmUp, call, held } = setUp();
    warmUp();
    now += 1000;
    call('x1');
    assert.equal(held(), 'x0');
  });

  it('sends none ahead to a replica of the first release', () => {
    const { warmUp, calls, held } = setUp({ isOld: true });
    warmUp();
    calls('x1', 'x2');
    assert.equal(held(), 'x0');
  });

  it('sends a large call alone', () => {
    const { warmUp, call, answer, held } = setUp();
    warmUp();
    call('x1', Buffer.alloc(100_000));
    call('x2');
    for (const expected of ['x0', 'x1', 'x2']) {
      assert.equal(held(), expected);
      answer();
    }
  });

  it('takes one slot for them all, and gives it up to a key that waits', () => {
    const { warmUp, calls, answer, held } = setUp({ slots: 2 });
    warmUp();
    calls('x1', 'y1', 'z1', 'x2');
    assert.equal(held(), 'x0 x1 y1');
    answer();
    answer();
    assert.equal(held(), 'y1 z1');
    answer();
    assert.equal(held(), 'z1 x2');
  });

  it("sends to the key's new replica only when the old one has answered", () => {
    const { warmUp, calls, answer, held, moveTo } = setUp();
    warmUp();
    calls('x1');
    moveTo('b');
    calls('x2', 'x3');
    answer();
    assert.deepEqual([held(), held('b')], ['x1', '']);
    answer();
    assert.equal(held('b'), 'x2 x3');
  });

  it('keeps the order of calls that a draining replica refuses, less one that is cancelled', () => {
    const { warmUp, calls, answer, held, moveTo, replicas } = setUp();
    warmUp();
    const [, second] = calls('x1', 'x2', 'x3', 'x4');
    for (const { callId } of replicas.a.held.splice(1)) {
      replicas.a.handlers.message([Say.refused, callId, 'draining']);
    }
    second.abort(new Error('gone'));
    moveTo('b');
    assert.equal(held('b'), '');
    answer();
    assert.equal(held('b'), 'x1');
    answer('b');
    assert.equal(held('b'), 'x3 x4');
  });

  it('fails the calls that reached a lost replica, and sends the rest again in order', async () => {
    const { warmUp, calls, answer, held, moveTo, replicas } = setUp();
    warmUp();
    const [delivered] = calls('x1', 'x2', 'x3', 'x4');
    replicas.a.handlers.closed(replicas.a.held[2].frame);
    await assert.rejects(delivered.value, { status: 502 });
    moveTo('b');
    const order = [];
    while (held('b')) {
      order.push(replicas.b.held[0].method);
      answer('b');
    }
    assert.deepEqual(order, ['x2', 'x3', 'x4']);
    assert.equal(replicas.a.handlers.followers, 0);
  });
});
