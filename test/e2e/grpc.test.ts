import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { Gate } from '../support/gate.js';
import { defer, emptyCluster, eventually, onBothTransports } from '../support/index.js';
import { expectStatus, GrpcClient } from './grpc-client.js';
import { describeContent, json, text } from './grpc-content.js';
import { MAX_BODY_BYTES, traceparent, useProtocolsCluster } from './protocols-cluster.js';

const REQUESTS = 'troupe_grpc_requests_total';
const id = (requestId: string) => ({ 'x-request-id': requestId });

onBothTransports('gRPC', (transport) => {
  const { cluster, logged, serverSpan, counted } = useProtocolsCluster(transport);
  let client: GrpcClient;
  before(() => {
    client = new GrpcClient(cluster.grpcAddress);
  });
  after(() => client.close());
  const start = (api_name: string, content: object, headers?: any, options?: object) =>
    client.start({ api_name, ...content }, headers, options);

  describeContent(() => client);

  it("maps each ServeError's status, and keeps its message, code and details", async () => {
    const codes = {
      400: 'INVALID_ARGUMENT',
      401: 'UNAUTHENTICATED',
      403: 'PERMISSION_DENIED',
      404: 'NOT_FOUND',
      409: 'UNKNOWN',
      413: 'RESOURCE_EXHAUSTED',
      422: 'FAILED_PRECONDITION',
      429: 'UNAVAILABLE',
      500: 'INTERNAL',
      502: 'UNAVAILABLE',
      503: 'UNAVAILABLE',
      504: 'DEADLINE_EXCEEDED',
    } as const;
    for (const [status, code] of Object.entries(codes)) {
      const { trailers } = await expectStatus(
        start('fail', json(Number(status))),
        code,
        RegExp(`^Refused with ${status} ✋$`),
      );
      assert.deepEqual(trailers.get('x-troupe-error-code'), ['refused']);
      assert.equal(`${trailers.get('x-troupe-error-details-bin')}`, `{"status":${status}}`);
    }
    await expectStatus(start('result', text('refusal')), 'PERMISSION_DENIED', /Members only/);
    await expectStatus(
      start('result', text('longError')),
      'FAILED_PRECONDITION',
      /^✋{500}\.\.\.$/,
    );
  });

  it('logs any other error and reveals nothing of it', async () => {
    const failures = [
      ['fail', json(0), 'swordfish'],
      ['rows', json(true), 'swordfish'],
      ['result', text('brokenTensor'), 'dims [5]'],
    ] as const;
    for (const [api, content, secret] of failures) {
      const outcome = await expectStatus(start(api, content), 'INTERNAL', /server log/);
      assert.ok(!JSON.stringify(outcome).includes(secret));
      await logged(`${outcome.trailers.get('x-request-id')}`, secret);
    }
  });

  it('passes metadata to the handler, and the request id back', async () => {
    const { reply, headers, trailers } = await start('header', text('tenant'), {
      tenant: 'acme',
      ...id('mine'),
    });
    assert.deepEqual(reply, text('acme'));
    assert.deepEqual(
      [headers?.get('x-request-id'), trailers.get('x-request-id')],
      [['mine'], ['mine']],
    );
  });

  it('picks the application and the key from metadata', async () => {
    const content = json({ text: ['?'] });
    const keyOf = async (headers: object) =>
      (await client.call('whoami', content, { application: 'keyed', ...headers })).multipart.fields
        .text.ndarray.string_values[0];
    assert.equal(await keyOf({ 'x-troupe-key': 'ada' }), 'ada');
    assert.equal(await keyOf({ 'x-troupe-key-bin': Buffer.from('Zoë') }), 'Zoë');
    await expectStatus(
      start('whoami', content, { application: 'keyed' }),
      'INVALID_ARGUMENT',
      /key/,
    );
    await expectStatus(start('whoami', content, { application: 'nope' }), 'NOT_FOUND', /keyed/);
    assert.equal((await client.serviceMetadata({ application: 'keyed' })).reply.name, 'keyed');
    await expectStatus(client.serviceMetadata({ application: 'nope' }), 'NOT_FOUND');
  });

  it("gives the handler the client's deadline, and aborts it then", async () => {
    const pending = start('wait', text(new Gate().path), id('late'), {
      deadline: Date.now() + 1000,
    });
    await expectStatus(pending, 'DEADLINE_EXCEEDED');
    const { leftMs } = await logged('late', 'waiting');
    assert.ok(leftMs <= 1010, `${leftMs} ms were left`);
    await logged('late', 'aborted');
  });

  it('aborts the handler when the client cancels', async () => {
    const pending = start('wait', text(new Gate().path), id('left'));
    await logged('left', 'waiting');
    pending.cancel();
    await logged('left', 'aborted');
  });

  it('takes a message up to the body limit, and no more, compressed or not', async () => {
    const file = { content: randomBytes(MAX_BODY_BYTES - 100), kind: 'a/b' };
    assert.ok((await client.call('call', { file })).file.content.equals(file.content));

    const gzipping = new GrpcClient(cluster.grpcAddress, {
      'grpc.default_compression_algorithm': 2,
    });
    defer(() => gzipping.close());
    assert.deepEqual(await gzipping.call('shout', text('a')), text('A'));
    for (const sender of [client, gzipping]) {
      const pending = sender.start(
        { api_name: 'call', serialized_bytes: Buffer.alloc(MAX_BODY_BYTES) },
        id('big'),
      );
      const { trailers } = await expectStatus(pending, 'RESOURCE_EXHAUSTED', /2000000/);
      assert.deepEqual(trailers.get('x-request-id'), ['big']);
    }
    await counted(REQUESTS, { route: '', status: 'RESOURCE_EXHAUSTED' });
  });

  it('stops a stream that passes the body limit', async () => {
    await expectStatus(
      start('endless', json(null), id('endless')),
      'RESOURCE_EXHAUSTED',
      /streamed result/,
    );
    await logged('endless', 'stopped');
  });

  it("joins the client's trace", async () => {
    await client.call('shout', text('a'), { traceparent });
    const { name, attributes } = await serverSpan();
    assert.equal(name, 'bentoml.grpc.v1.BentoService/Call');
    assert.equal(attributes['troupe.route'], '/shout');
  });

  it('counts calls under labels that no client chooses', async () => {
    const labels = { application: 'palette', route: '/palette/nearest' };
    await start('chosen-by-client', text('a'), { application: 'chosen-by-client' });
    await start('chosen-by-client', text('a'));
    await start('nearest', text('a'), { application: 'palette' });
    await client.call('nearest', json({ pixels: [[0, 0, 0]], k: [1] }), { application: 'palette' });
    assert.equal(await counted(REQUESTS, { ...labels, status: 'OK' }), 1);
    const metrics = await cluster.metrics();
    assert.equal(metrics.value(REQUESTS, { ...labels, status: 'INVALID_ARGUMENT' }), 1);
    assert.equal(metrics.value('troupe_grpc_request_duration_seconds_count', labels), 2);
    assert.doesNotMatch(metrics.text, /chosen-by-client/);
  });

  it('reports the health of the proxy and of each application', async () => {
    const services = ['', 'bentoml.grpc.v1.BentoService', 'keyed', 'nope'];
    assert.deepEqual(await Promise.all(services.map((service) => client.health(service))), [
      'SERVING',
      'SERVING',
      'SERVING',
      'NOT_FOUND',
    ]);
  });

  it('names the flag when its port is in use', async () => {
    const grpcPort = cluster.main.ports.grpcPort;
    const second = await (await emptyCluster()).launch('start', { grpcPort });
    const { code, output } = await second.exited;
    assert.equal(code, 1);
    assert.match(output, RegExp(`Port ${grpcPort} is in use.*--grpc-port`));
  });

  // Last, because it ends the cluster.
  it('drains on SIGTERM: health fails, new calls are refused, and running ones finish', async () => {
    const watched: string[] = [];
    client.watchHealth().on('data', ({ status }: any) => watched.push(status));
    const gate = new Gate();
    const running = client.call('wait', text(gate.path), id('running'));
    await logged('running', 'waiting');

    const exit = cluster.main.stop();
    await eventually(async () => (await client.health()) === 'NOT_SERVING');
    await eventually(() => expectStatus(start('shout', text('a')), 'UNAVAILABLE', /shutting down/));
    gate.open();
    assert.deepEqual(await running, text('done'));
    assert.equal((await exit).code, 0);
    assert.deepEqual(watched, ['SERVING', 'NOT_SERVING']);
  });
});
