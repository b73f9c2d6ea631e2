import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { Say, toQueryMessage } from '@troupe/protocol/call/messages';
import { EMPTY_BODY } from '@troupe/protocol/call/query';
import { encodeValue } from '@troupe/protocol/codec/codec';
import { Call } from '@troupe/router/call';
import { Routers } from '@troupe/router/routers';
import { api, batch, context } from '@troupe/sdk/index';
import { deferred } from '@troupe/shared/async/deferred';
import { createLogger } from '@troupe/shared/log/logger';
import { makeSocketFolder } from '@troupe/transport/local/local-carrier';
import { openTransport } from '@troupe/transport/open-transport';
import fc from 'fast-check';
import { defer } from '../../../test/support/cleanup.js';
import { eventually } from '../../../test/support/eventually.js';
import { CallServer } from '../src/calls/call-server.js';
import { Scheduler } from '../src/calls/scheduler.js';
import { makeInstances } from '../src/instances/make-instances.js';
import { ReplicaHost } from '../src/process/replica-host.js';
import { hostileValue } from './hostile-values.js';

const ROUTE = {
  application: 'app',
  deployment: 'Model',
  replicas: ['one'],
  unrouted: [],
  maxOngoingRequests: 8,
  maxQueuedRequests: 100,
  requestTimeoutMs: 60_000,
  idempotent: false,
};

/** A real router, link and call path in this process. The class gets a handle to itself. */
async function serve(type) {
  const folder = makeSocketFolder();
  defer(() => rmSync(folder, { recursive: true, force: true }));
  const log = createLogger('info', () => {});
  const transport = await openTransport({ kind: 'local', folder }, log);
  defer(() => transport.close());
  const routers = new Routers(
    transport,
    () => {},
    () => 'Model',
  );
  const scheduler = new Scheduler(
    () => ROUTE.maxOngoingRequests,
    (invocation) => server.start(invocation),
  );
  const host = new ReplicaHost({
    launch: { order: { id: 'one', application: 'app', spec: { name: 'Model', ...ROUTE } } },
    blueprint: { construct: (handleTo) => new type(handleTo('Model')) },
    routers,
    scheduler,
    log,
  } as never);
  const instances = makeInstances(host);
  const server = new CallServer(host, instances, instances.sample, scheduler, () => {});
  await transport.listen('one', server.accept.bind(server));
  routers.update([ROUTE]);
  defer(() => routers.update([]));
  const router = routers.get('Model')!;

  const queryFor = (method: string, more = {}): any => ({
    ...{ origin: 'handle', method, requestId: 'test', headers: '' },
    ...{ body: more.origin === 'http' ? EMPTY_BODY : encodeValue([]), ...more },
  });
  /** Resolves to 'answered', or to the error. */
  const call = (method: string, more?: object) =>
    new Promise((resolve) => {
      const answered = () => resolve('answered');
      const chunk = (bytes) => pending.consumed(bytes);
      const observer = { result: answered, open() {}, chunk, end: answered, fail: resolve };
      const pending = new Call(queryFor(method, more), ROUTE.requestTimeoutMs, observer);
      router.submit(pending);
    });
  /** A router's link, with the test in the place of the router. */
  const dial = () => {
    const heard: any[] = [];
    const link = transport.connect('one', { message: (each) => heard.push(each), closed() {} });
    const ask = (id: number, method: string, timeoutMs: number, more?: object) => {
      const query = queryFor(method, more);
      link.send(toQueryMessage(query, id, timeoutMs, timeoutMs), query.body);
    };
    return { link, heard, ask };
  };
  const isIdle = () => router.outstanding + scheduler.running + server.invocations.length === 0;
  return { call, dial, server, isIdle };
}

describe('a value from user code', () => {
  it('can fail only its own call, wherever it is encoded or turned into text', async () => {
    let make: () => any;
    const neighbours = deferred();
    const failWith = () => {
      throw make();
    };
    const schema = (validate) => ({ '~standard': { version: 1, vendor: 'test', validate } }) as any;
    // Every way in which a value leaves user code.
    class Model {
      constructor(readonly self) {}
      returned = api(() => make());
      thrown = api(failWith);
      yielded = api(function* () {
        yield* ['first', make()];
      });
      thrownInStream = api(function* () {
        yield 'first';
        failWith();
      });
      thrownBySchema = api({ input: schema(failWith) }, () => {});
      issueOfSchema = api({ input: schema(() => ({ issues: [make()] })) }, () => {});
      madeBySchema = api({ output: schema(() => ({ value: make() })) }, () => {});
      batchOutput = api(batch({}, (inputs) => inputs.map(() => make())));
      thrownByBatch = api(batch({}, failWith));
      discarded = api(batch({}, (_, tasks) => tasks.map((t) => t.discard(400, 'x', make()))));
      handleArgument = api(() => this.self.healthy(make()));
      handleResult = api(() => this.self.returned());
      handleError = api(() => this.self.thrown());
      abortReason = api(() => this.self.$with({ signal: AbortSignal.abort(make()) }).healthy());
      logged = api(() => context().log.info(make(), { field: make() }));
      healthy() {}
      neighbour() {
        return neighbours.promise;
      }
    }
    const { call, isIdle } = await serve(Model);
    const waiting = [call('neighbour'), call('neighbour')];
    const ways = Object.keys(new Model(undefined)).filter((name) => name !== 'self');
    const origins = [
      { origin: 'handle' },
      { origin: 'rpc' },
      ...['*/*', 'text/event-stream', 'application/msgpack'].map((accept) => ({
        origin: 'http',
        accept,
      })),
    ];
    const outcomes = new Set();
    await fc.assert(
      fc.asyncProperty(hostileValue, fc.constantFrom(...origins), async (value, origin) => {
        make = value;
        for (const way of ways) {
          const outcome: any = await call(way, origin);
          assert.ok(![502, 504].includes(outcome.status), `${way}: ${outcome.message}`);
          outcomes.add(outcome.status ?? outcome.name ?? outcome);
        }
      }),
      { seed: 11, numRuns: 150, timeout: 10_000, endOnFailure: true },
    );
    neighbours.resolve();
    assert.deepEqual(await Promise.all(waiting), ['answered', 'answered']);
    assert.deepEqual([...outcomes].sort(), [400, 'RemoteError', 'answered']);
    await eventually(isIdle);
  });
});

describe('a replica and its router', () => {
  const model = () => {
    const [gate, ended] = [deferred(), []];
    class Model {
      async work() {
        const { signal } = context();
        await Promise.race([gate.promise, new Promise((end) => (signal.onabort = end))]);
        ended.push(signal.aborted ? 'cancelled' : 'finished');
      }
      *many() {
        for (let count = 0; count < 1000; count++) yield count;
        ended.push('finished');
      }
      large() {
        ended.push('finished');
        return Buffer.alloc(40 << 20);
      }
    }
    return { Model, gate, ended };
  };

  it('ignores a message of an unknown kind', async () => {
    const { Model, gate, ended } = model();
    const { link, ask, heard } = (await serve(Model)).dial();
    ask(1, 'work', 60_000);
    link.send([99, 1, 'abort']);
    ask(2, 'absent', 60_000);
    await eventually(() => heard.length === 1);
    gate.resolve();
    await eventually(() => heard.length === 2);
    assert.deepEqual([ended, heard[1][0]], [['finished'], Say.result]);
  });

  it('runs detached calls on when the link closes, up to their deadlines', async () => {
    const { Model, gate, ended } = model();
    const { dial, server, isIdle } = await serve(Model);
    const { link, ask, heard } = dial();
    ask(1, 'work', 60_000);
    ask(2, 'work', 60_000, { detached: true });
    ask(3, 'work', 1500, { detached: true });
    ask(4, 'many', 60_000, { detached: true });
    await eventually(() => heard.length > 100);
    link.close();
    await eventually(() => server.invocations.length === 1);
    assert.deepEqual(ended.toSorted(), ['cancelled', 'cancelled', 'finished']);
    gate.resolve();
    await eventually(isIdle);
    assert.equal(ended.at(-1), 'finished');
  });

  it('times a call out by itself if the router never does, and says so', async () => {
    const { Model, ended } = model();
    const { ask, heard } = (await serve(Model)).dial();
    ask(1, 'work', 500);
    await eventually(() => heard.length === 1);
    assert.deepEqual([ended, heard[0][0]], [['cancelled'], Say.error]);
  });

  it("holds a router's calls back while it has not taken earlier replies", async () => {
    const { Model, ended } = model();
    const { server, call } = await serve(Model);
    const link = { unsentBytes: 65 << 20, send() {} };
    const query = { origin: 'handle', method: 'large', requestId: '', headers: '' } as any;
    const session = server.accept(link as any);
    session.message(toQueryMessage(query, 1, 60_000, 60_000), encodeValue([]) as Uint8Array);
    assert.equal(await call('large'), 'answered');
    assert.equal(ended.length, 1);
    link.unsentBytes = 0;
    await eventually(() => ended.length === 2);
  });
});
