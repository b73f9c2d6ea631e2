import assert from 'node:assert/strict';
import { eventually, expectError, fixture, onEveryLane, useCluster } from '../support/index.js';

const ORDERS = ['012', '021', '102', '120', '201', '210'].map((order) => [...order].map(Number));

onEveryLane('composed deployments', (transport) => {
  const cluster = useCluster({ transport, app: fixture('core/diamond.ts') });
  const relay = (method, argument?, headers?) =>
    cluster.post('/relay', { method, argument }, { headers });
  const errorsLoggedFor = (id) =>
    cluster.logs.filter(({ requestId, level }) => requestId === id && level === 'error');

  it('makes one deployment of a value that is bound twice', async () => {
    const [application] = (await cluster.status()).applications;
    const names = application!.deployments.map(({ name }) => name);
    assert.deepEqual(names.sort(), ['Base', 'Left', 'Right', 'Top']);
  });

  it("links each caller to its callees, on the transport's own lane", async () => {
    const lane = { embedded: 'local', nats: 'direct', 'nats-only': 'nats' }[transport];
    await cluster.linked({ [lane]: 6 });
  });

  it('answers a chain and a diamond at a cap of 1, awaited in every order', async () => {
    const check = async (order, value) => {
      const product = value * 10;
      assert.deepEqual(await cluster.call('/diamond', { value, order }), [
        product + 1,
        product + 2,
        product,
      ]);
      assert.equal(await cluster.call('/chain', { value }), (product + 1) * 10 + 2);
    };
    await Promise.all([...ORDERS, ...ORDERS, ...ORDERS].map(check));
  });

  it("passes the request's id, headers and deadline down, but not its key", async () => {
    const response = await relay('context', undefined, {
      'x-request-id': 'r1',
      'x-request-timeout-ms': '20000',
      'x-tenant': 'acme',
      'x-troupe-key': 'mine',
    });
    const { deadline, ...rest }: any = await response.json();
    assert.deepEqual(rest, { requestId: 'r1', tenant: 'acme', deployment: 'Base' });
    assert.ok(deadline > Date.now() && deadline <= Date.now() + 20_001);
  });

  it('passes a ServeError up from any depth', async () => {
    const { message, details } = await expectError(relay('refuse'), 402, 'no_credit');
    assert.deepEqual([message, details], ['out of credit', { owed: 3 }]);
    assert.deepEqual(await cluster.call('/caught', { method: 'refuse' }), {
      serveError: [402, 'no_credit'],
    });
  });

  it('logs a secret thrown two hops down once, and tells no client', async () => {
    const plain = await expectError(
      relay('leak', undefined, { 'x-request-id': 'plain' }),
      500,
      'internal',
    );
    const headers = { accept: 'text/event-stream', 'x-request-id': 'events' };
    const events = await cluster.call('/relayInStream', { method: 'leak' }, { headers });
    assert.match(events, /^event: ?error$/m);
    assert.doesNotMatch(JSON.stringify(plain) + events, /hunter2|E_DATABASE|diamond\.ts/);

    await eventually(() => errorsLoggedFor('events').length > 0);
    for (const id of ['plain', 'events']) {
      const [record, ...repeats] = errorsLoggedFor(id);
      assert.deepEqual(repeats, []);
      assert.equal(record!.deployment, 'Base');
      assert.match(record!.message, /leak/);
      assert.match(record!.stack!, /hunter2[\s\S]*diamond\.ts:\d+/);
    }
  });

  it('gives the calling code a RemoteError with the original as its cause', async () => {
    const { where, cause, stack } = await cluster.call('/caught', { method: 'leak' });
    assert.deepEqual(where, ['Base', 'leak']);
    assert.deepEqual(cause, { name: 'TypeError', message: 'password=hunter2', code: 'E_DATABASE' });
    assert.match(stack, /diamond\.ts:\d+/);
  });

  it("treats a handle call with invalid input as the caller's bug", async () => {
    assert.equal(await (await relay('strict', 7)).json(), 7);
    await expectError(relay('strict', 'seven'), 500, 'internal');
  });

  it('reaches neither hooks nor what does not exist', async () => {
    for (const method of ['setup', 'absent']) {
      await expectError(relay(method), 500, 'internal');
    }
  });

  it('does not pass for a promise, JSON or an iterable', async () => {
    assert.deepEqual(await cluster.call('/reserved'), ['undefined', 'undefined', 'undefined']);
  });
});
