import assert from 'node:assert/strict';
import {
  defer,
  eventually,
  expectError,
  fixture,
  onBothTransports,
  useCluster,
} from '../support/index.js';
import { expectStatus, GrpcClient } from './grpc-client.js';

const ADA = { authorization: 'ada' };
const JSON_ONE = { json: { numberValue: 1 } };
const INFER = '/v2/models/model/infer';
const TENSORS = { inputs: [{ name: 'x', datatype: 'INT32', shape: [1], data: [7] }] };

onBothTransports('middleware', (transport) => {
  const cluster = useCluster({
    transport,
    app: fixture('middleware/troupe.yaml'),
    grpc: true,
    args: ['--trust-proxy', '127.0.0.1,10.0.0.0/8'],
  });
  const as = (more = {}) => ({ headers: { ...ADA, ...more } });
  const trick = (name: string, more = {}) => as({ 'x-trick': name, ...more });
  const setting = (...headers: string[][]) =>
    trick('headers', { 'x-set': JSON.stringify(headers) });
  const takeEvents = (path = '/app/echo') =>
    cluster.call(path, null, { headers: { 'x-events': '1', 'x-troupe-key': 'events' } });
  const overGrpc = (request: object, headers = {}) => {
    const client = new GrpcClient(cluster.grpcAddress);
    defer(() => client.close());
    return client.start(request, { application: 'guarded', ...headers });
  };
  const logged = (text: RegExp) =>
    eventually(() => cluster.logs.some((record) => text.test(JSON.stringify(record))));
  beforeEach(() => takeEvents());

  const HTTP_ROUTES = [
    ['POST', '/app/echo', 'echo', '1'],
    ['POST', '/app/echo/', 'echo', '1'],
    ['POST', '/app/%65cho?a=1', 'echo', '1'],
    ['POST', INFER, 'model', JSON.stringify(TENSORS)],
    ['POST', '/v2/models/guarded.model/versions/1/infer', 'model', JSON.stringify(TENSORS)],
    ...['GET', 'HEAD', 'OPTIONS', 'POST', 'PUT', 'DELETE'].flatMap((verb) => [
      [verb, '/app', 'call'],
      [verb, '/app/any/page', 'fetch'],
    ]),
  ];

  it('stands in front of every HTTP route, and of Open Inference', async () => {
    for (const [verb, path, method, body] of HTTP_ROUTES) {
      const refused = await cluster.fetch(path, { method: verb, body });
      assert.equal(refused.status, 401, `${verb} ${path}`);
      assert.equal(refused.headers.get('www-authenticate'), 'Bearer');
      assert.deepEqual(await takeEvents(), []);

      const served = await cluster.fetch(path, { method: verb, body, ...as() });
      assert.equal(served.status, 200, `${verb} ${path}`);
      assert.equal(served.headers.get('x-method'), method);
      assert.equal((await takeEvents()).at(-1), method);
    }
  });

  it('stands in front of gRPC, and its headers are metadata', async () => {
    for (const request of [
      { api_name: 'echo', ...JSON_ONE },
      { api_name: 'echo', serialized_bytes: Buffer.from('[1]') },
      { api_name: 'call', ...JSON_ONE },
    ]) {
      const { trailers } = await expectStatus(overGrpc(request), 'UNAUTHENTICATED');
      assert.deepEqual(trailers.get('www-authenticate'), ['Bearer']);
      assert.deepEqual(await takeEvents(), []);

      const { headers } = await expectStatus(overGrpc(request, ADA), 'OK');
      assert.deepEqual(headers.get('x-method'), [request.api_name]);
      assert.equal((await takeEvents()).at(-1), request.api_name);
    }
  });

  it('refuses a stranger before it finds fault with the body', async () => {
    const headers = { 'content-type': 'application/json' };
    for (const path of ['/app/echo', INFER]) {
      for (const more of [{}, { 'content-encoding': 'gzip' }]) {
        const send = (user = {}) =>
          cluster.fetch(path, {
            method: 'POST',
            body: '{',
            headers: { ...headers, ...more, ...user },
          });
        assert.equal((await send()).status, 401);
        const invalid = await send(ADA);
        assert.deepEqual([invalid.status, invalid.headers.has('x-method')], [400, true]);
      }
    }
    const wrongKind = { api_name: 'model', text: { value: 'hello' } };
    await expectStatus(overGrpc(wrongKind), 'UNAUTHENTICATED');
    await expectStatus(overGrpc(wrongKind, ADA), 'INVALID_ARGUMENT', /was sent text/);
    assert.deepEqual(await takeEvents(), []);
  });

  it('may refuse with a Response, on every protocol', async () => {
    const headers = { authorization: 'banned' };
    for (const path of ['/app/echo', '/app/page', INFER]) {
      const response = await cluster.post(path, TENSORS, { headers });
      assert.equal(response.status, 403);
      assert.match(await response.text(), /Go away/);
    }
    const refused = overGrpc({ api_name: 'echo', ...JSON_ONE }, headers);
    await expectStatus(refused, 'PERMISSION_DENIED', /Go away/);
  });

  for (const keyed of ['actor', 'multiplex']) {
    it(`loads no ${keyed} instance for a request that it refuses`, async () => {
      const key = { 'x-troupe-key': 'first' };
      await expectError(cluster.post(`/${keyed}/add`, false, { headers: key }), 401);
      await cluster.call(`/${keyed}/add`, false, trick('cached', key));
      assert.deepEqual(await takeEvents(`/${keyed}/add`), []);
      assert.equal(await cluster.call(`/${keyed}/add`, false, as(key)), 1);
      assert.deepEqual(await takeEvents(`/${keyed}/add`), ['loaded first']);
    });
  }

  it("commits an actor's change only if both the method and the middleware succeed", async () => {
    const key = { 'x-troupe-key': 'second' };
    const recovered = await cluster.call('/actor/add', true, trick('recover', key));
    assert.equal(recovered, 'recovered from a conflict');
    await expectError(cluster.post('/actor/add', false, trick('veto', key)), 403);
    const tooBig = { headers: { ...setting(['x-big', 'BIG']).headers, ...key } };
    await expectError(cluster.post('/actor/add', false, tooBig), 500);
    assert.deepEqual(await cluster.call('/actor/add', false, trick('wrap', key)), { wrapped: 1 });
    assert.equal(await cluster.call('/actor/add', false, as(key)), 2);
  });

  it('gets the result as the output schema leaves it, and is not held to that schema', async () => {
    const wrapped = await cluster.call('/app/profile', null, trick('wrap'));
    assert.deepEqual(wrapped, { wrapped: { name: 'Ada' } });
    const shouted = await cluster.call('/app/profiles', null, trick('shout'));
    assert.equal(shouted, '{"NAME":"ADA"}{"NAME":"BOB"}');
    for (const path of ['/app/profile', '/app/page']) {
      assert.deepEqual(await cluster.call(path, null, trick('cached')), { cached: true });
    }
  });

  it('has a stream stopped that it does not pass on', async () => {
    await expectError(cluster.post('/app/download', null, trick('veto')), 403);
    await eventually(async () => (await takeEvents()).includes('stopped'));
  });

  it('gives the method and handle calls their context, and a callee only a copy', async () => {
    const forged = as({ locals: '{"admin":true}', 'x-troupe-locals': '{"admin":true}' });
    const response = await cluster.post('/app/describe', { locals: { admin: true } }, forged);
    const { outer, inner, inSetup, tenant } = await response.json();
    const client = { address: '127.0.0.1', protocol: 'http', host: new URL(cluster.url).host };
    const { release } = (await cluster.status()).applications.find(
      ({ name }) => name === 'guarded',
    );
    assert.deepEqual(outer, { method: 'describe', locals: { user: 'ada' }, client, release });
    assert.deepEqual(inner, outer);
    const nobody = { address: '', protocol: 'http', host: '' };
    assert.deepEqual(inSetup, { method: 'setup', locals: {}, client: nobody, release });
    assert.equal(tenant, 'acme');
    assert.equal(response.headers.get('x-inner'), null);
  });

  it('refuses locals that are too large or not data, and logs why', async () => {
    await expectError(cluster.post('/app/echo', 1, trick('bigLocals')), 500);
    await logged(/locals takes \d+ bytes, over its limit of 16384/);
    await expectError(cluster.post('/app/echo', 1, trick('liveLocals')), 500);
    await logged(/locals must be plain data.*\.query/);
    assert.deepEqual(await takeEvents(), []);
  });

  it('sends responseHeaders with a stream, a bug and a Response', async () => {
    const stream = await cluster.post('/app/profiles', null, as());
    const names = ['x-method', 'x-early', 'x-late'];
    assert.deepEqual(
      names.map((name) => stream.headers.get(name)),
      ['profiles', '1', null],
    );

    const crash = await cluster.post('/app/crash', null, setting(['content-type', 'text/html']));
    assert.deepEqual([crash.status, crash.headers.get('x-method')], [500, 'crash']);
    assert.equal(crash.headers.get('content-type'), 'application/json');

    const page = await cluster.fetch(
      '/app/page',
      setting(
        ['set-cookie', 'a=1'],
        ['set-cookie', 'b=2'],
        ['cache-control', 'private'],
        ['content-length', '1'],
        ['transfer-encoding', 'chunked'],
        ['x-request-id', 'mine'],
      ),
    );
    assert.equal(await page.text(), 'fetched');
    assert.deepEqual(page.headers.getSetCookie(), ['own=1', 'a=1', 'b=2']);
    assert.equal(page.headers.get('cache-control'), 'private');
    assert.doesNotMatch(page.headers.get('x-request-id'), /mine/);
  });

  it('fails only its own call with a header that cannot be sent', async () => {
    await expectError(cluster.post('/app/echo', 1, setting(['x-bad', 'a\x01b'])), 500);
    await logged(/Invalid character in header content.*x-bad/);
    await expectError(cluster.post('/app/crash', 1, setting(['x-bad', 'a\x01b'])), 500);

    const odd = [
      ['grpc-status', '5'],
      ['x-odd!', '1'],
      ['x-id-bin', 'AQI='],
      ['set-cookie', 'a'],
      ['set-cookie', 'b'],
    ];
    const served = overGrpc({ api_name: 'echo', ...JSON_ONE }, setting(...odd).headers);
    const { headers } = await expectStatus(served, 'OK');
    assert.deepEqual(headers.get('x-id-bin'), [Buffer.from([1, 2])]);
    assert.deepEqual(headers.get('set-cookie'), ['a', 'b']);
  });

  it('learns of the client from a trusted proxy, as does a mounted application', async () => {
    const { headers } = as({
      'x-forwarded-for': '192.0.2.1, 203.0.113.7, 10.1.2.3',
      'x-forwarded-proto': 'https',
      'x-forwarded-host': 'shop.example',
    });
    const { outer } = await cluster.call('/app/describe', null, { headers });
    assert.deepEqual(outer.client, {
      address: '203.0.113.7',
      protocol: 'https',
      host: 'shop.example',
    });
    const page = await cluster.fetch('/app/page', { headers });
    assert.equal(page.headers.get('x-url'), 'https://shop.example/page');
    const moved = await cluster.fetch('/app/old', { headers, redirect: 'manual' });
    assert.equal(moved.headers.get('location'), 'https://shop.example/app/new');

    const overGrpcAs = async (metadata: object) =>
      JSON.stringify((await overGrpc({ api_name: 'describe', ...JSON_ONE }, metadata)).reply);
    assert.match(await overGrpcAs(headers), /203\.0\.113\.7/);
    assert.ok((await overGrpcAs(ADA)).includes(cluster.grpcAddress));
  });

  it('does not see what the proxy answers by itself', async () => {
    for (const path of ['/-/routes', '/-/openapi.json', '/-/docs', '/v2/models/model']) {
      assert.equal((await cluster.fetch(path)).status, 200, path);
    }
    for (const method of ['GET', 'HEAD', 'OPTIONS']) {
      assert.equal((await cluster.fetch('/app/echo', { method })).status, 405);
    }
    assert.deepEqual(await takeEvents(), []);
  });
});
