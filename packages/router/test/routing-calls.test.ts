import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { Say } from '@troupe/protocol/call/messages';
import { EMPTY_BODY } from '@troupe/protocol/call/query';
import { encodeValue } from '@troupe/protocol/codec/codec';
import type { Route } from '@troupe/protocol/control/routes';
import { createLogger } from '@troupe/shared/log/logger';
import { makeSocketFolder } from '@troupe/transport/local/local-carrier';
import { openTransport } from '@troupe/transport/open-transport';
import { defer } from '../../../test/support/cleanup.js';
import { eventually } from '../../../test/support/eventually.js';
import { Router } from '../src/router.js';
import { ValueCall } from '../src/value-call.js';

/** A router over real sockets, to replicas that answer only when the test says so. */
async function setUp(ids: string[], settings: Partial<Route> = {}) {
  const folder = makeSocketFolder();
  defer(() => rmSync(folder, { recursive: true, force: true }));
  const transport = await openTransport({ kind: 'local', folder }, createLogger('error'));
  defer(() => transport.close());
  const arrived: any[] = [];
  const cancelled: number[] = [];
  for (const replica of ids) {
    await transport.listen<any, any>(replica, (link) => ({
      closed() {},
      message([say, id, , , , method]) {
        if (say === Say.cancel) cancelled.push(id);
        if (say !== Say.query) return;
        const answer = () =>
          link.send([Say.result, id, 'value', 200, []], encodeValue(replica) as Uint8Array);
        arrived.push({
          replica,
          method,
          id,
          link,
          answer,
          refuse: (why) => link.send([Say.refused, id, why]),
        });
      },
    }));
  }
  const route: Route = {
    application: 'app',
    deployment: 'Model',
    replicas: ids,
    unrouted: [],
    maxOngoingRequests: 1,
    maxQueuedRequests: 10,
    requestTimeoutMs: 60_000,
    idempotent: false,
    ...settings,
  };
  const router = new Router(route, transport, () => {});
  defer(() => router.retire('the test is over'));
  const call = (method: string, { timeoutMs = 60_000, key }: any = {}) => {
    const query = {
      origin: 'handle',
      method,
      requestId: '',
      headers: '',
      body: EMPTY_BODY,
      key,
    } as const;
    const pending = new ValueCall(query, timeoutMs);
    router.submit(pending.call);
    return pending;
  };
  const arrival = (index: number) => eventually(() => arrived[index] ?? false);
  return { router, route, call, arrived, arrival, cancelled };
}

describe('routing calls', () => {
  it('queues in order, refuses past the limit, and never sends a cancelled call', async () => {
    const { router, call, arrived, arrival } = await setUp(['a'], { maxQueuedRequests: 2 });
    const first = call('first');
    await arrival(0);
    const [second, third] = [call('second'), call('third')];
    await assert.rejects(call('fourth').value, { status: 503, code: 'overloaded' });
    second.abort(new Error('left'));
    arrived[0].answer();
    (await arrival(1)).answer();
    await Promise.all([first.value, third.value]);
    assert.deepEqual(
      [arrived.map(({ method }) => method), router.outstanding],
      [['first', 'third'], 0],
    );
  });

  it('holds the slot of a call that timed out until its work has ended', async () => {
    const { router, call, arrived, arrival, cancelled } = await setUp(['a']);
    const warmUp = call('warmUp');
    (await arrival(0)).answer();
    await warmUp.value;
    await assert.rejects(call('slow', { timeoutMs: 30 }).value, { status: 504 });
    call('next');
    await eventually(() => cancelled.length === 1);
    assert.deepEqual([arrived.length, router.takeDemand().queued], [2, 1]);
    arrived[1].answer();
    assert.equal((await arrival(2)).method, 'next');
  });

  it('fails only the call whose reply cannot be decoded, and frees its slot', async () => {
    const { router, call, arrived, arrival, cancelled } = await setUp(['a'], {
      maxOngoingRequests: 4,
    });
    const [neighbour, ...broken] = ['neighbour', 'result', 'error', 'chunk'].map((one) =>
      call(one),
    );
    await arrival(3);
    const { link } = arrived[0];
    const garbage = Buffer.of(0x92, 0x02, 0x81, 0xa1, 0x00, 0xa1, 0x3f);
    link.send([Say.result, arrived[1].id, 'value', 200, []], garbage);
    link.send([Say.error, arrived[2].id], encodeValue({ public: true, status: 999 }));
    link.send([Say.open, arrived[3].id, 'generator', 200, []]);
    link.send([Say.chunk, arrived[3].id], garbage);
    await assert.rejects(broken[0].value, TypeError);
    await assert.rejects(broken[1].value, RangeError);
    await assert.rejects(((await broken[2].value) as any).next(), TypeError);
    await eventually(() => cancelled.includes(arrived[3].id));
    link.send([Say.end, arrived[3].id]);
    arrived[0].answer();
    assert.deepEqual([await neighbour.value, router.outstanding], ['a', 0]);
  });

  it('ignores a message of an unknown kind', async () => {
    const { call, arrival } = await setUp(['a']);
    const pending = call('work');
    const { link, id, answer } = await arrival(0);
    link.send([99, id, 'news']);
    answer();
    assert.equal(await pending.value, 'a');
  });

  it('sends a refused call elsewhere', async () => {
    const { call, arrival } = await setUp(['a', 'b']);
    const pending = call('work');
    const first = await arrival(0);
    first.refuse('draining');
    (await arrival(1)).answer();
    assert.notEqual(await pending.value, first.replica);
  });

  it('fails a call whose replica is lost, and runs it again only if it is idempotent', async () => {
    const { call, arrived, arrival } = await setUp(['a'], { idempotent: ['read'] });
    const write = call('write');
    (await arrival(0)).link.close();
    await assert.rejects(write.value, { status: 502, code: 'replica_lost' });

    const read = call('read');
    for (const attempt of [1, 2, 3]) (await arrival(attempt)).link.close();
    await assert.rejects(read.value, { status: 502 });
    assert.deepEqual(
      arrived.map(({ method }) => method),
      ['write', 'read', 'read', 'read'],
    );
  });

  it('lets a draining replica finish, and fails waiting calls when none is coming', async () => {
    const { router, route, call, arrival } = await setUp(['a']);
    const [running, waiting] = [call('running'), call('waiting')];
    const { answer } = await arrival(0);
    router.update({ ...route, replicas: [], unrouted: ['a'], unavailable: 'it is scaled to 0' });
    await assert.rejects(waiting.value, { status: 503, code: 'unavailable' });
    answer();
    assert.equal(await running.value, 'a');
  });

  it("sends an actor's calls one at a time, in order, beside those of other keys", async () => {
    const { call, arrived, arrival } = await setUp(['a'], {
      keyed: 'actor',
      maxOngoingRequests: 2,
    });
    for (const name of ['x1', 'x2', 'x3', 'y1']) call(name, { key: name[0] });
    await arrival(1);
    arrived[0].refuse('busy');
    arrived[1].answer();
    for (const index of [2, 3, 4]) (await arrival(index)).answer();
    assert.deepEqual(
      arrived.map(({ method }) => method),
      ['x1', 'y1', 'x1', 'x2', 'x3'],
    );
    await assert.rejects(call('keyless').value, { status: 400 });
  });
});
