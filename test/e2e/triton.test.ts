import assert from 'node:assert/strict';
import { once } from 'node:events';
import {
  eventually,
  fixture,
  Gate,
  onBothTransports,
  residentBytes,
  startCluster,
} from '../support/index.js';
import { asking, InferenceClient } from './inference-client.js';
import { MAX_BODY_BYTES, traceparent, useProtocolsCluster } from './protocols-cluster.js';

const WITH_FINAL = { parameters: { triton_enable_empty_final_response: { bool_param: true } } };
const bytesOf = (array: ArrayBufferView) => Buffer.from(array.buffer);

onBothTransports("the inference service and Triton's stream", (transport) => {
  const { cluster, logged, serverSpan, counted } = useProtocolsCluster(
    transport,
    'protocols/triton.yaml',
  );
  let client: InferenceClient;
  beforeEach(() => {
    client = new InferenceClient(cluster.grpcAddress);
  });

  const pixels = { name: 'pixels', datatype: 'FP32', shape: [1, 3] };
  const k = { name: 'k', datatype: 'INT32', shape: [1] };
  const raw = [bytesOf(Float32Array.of(0.9, 0.1, 0.1)), bytesOf(Int32Array.of(2))];
  const nearest = { model_name: 'nearest', inputs: [pixels, k], raw_input_contents: raw };

  it('describes the server and its models, decoupled ones too', async () => {
    assert.deepEqual(await client.call('ServerLive'), { live: true });
    assert.deepEqual(await client.call('ServerReady'), { ready: true });
    assert.equal((await client.call('ServerMetadata')).name, 'troupe');
    assert.deepEqual(await client.call('ModelReady', { name: 'split' }), { ready: true });
    assert.deepEqual(await client.call('ModelReady', { name: 'missing' }), { ready: false });
    const { inputs } = await client.call('ModelMetadata', { name: 'palette.nearest' });
    assert.deepEqual(inputs[0], { ...pixels, shape: [-1, 3] });
    await assert.rejects(client.call('ModelMetadata', { name: 'x' }), /NOT_FOUND: .*words.split/);
  });

  it('infers from raw bytes or typed lists, and sends the outputs asked for', async () => {
    const reply = await client.call('ModelInfer', { ...nearest, id: 'a' });
    assert.equal(reply.id, 'a');
    const inputs = [
      { ...pixels, contents: { fp32_contents: [0.9, 0.1, 0.1] } },
      { ...k, contents: { int_contents: [2] } },
    ];
    const outputs = [{ name: 'ids' }];
    const ids = await client.call('ModelInfer', { model_name: 'nearest', inputs, outputs });
    assert.deepEqual(ids.outputs, [{ name: 'ids', datatype: 'INT64', shape: [1, 2] }]);
    assert.equal(ids.raw_output_contents[0].readBigInt64LE(), 9007199254740993n);
    const at = reply.outputs.findIndex(({ name }) => name === 'ids');
    assert.deepEqual(reply.raw_output_contents[at], ids.raw_output_contents[0]);
  });

  it('says what is wrong with a request', async () => {
    const wrong: [object, RegExp][] = [
      [{ inputs: [pixels] }, /Missing input: "k"/],
      [{ raw_input_contents: [raw[0]] }, /every input in raw_input_contents/],
      [{ raw_input_contents: [raw[1], raw[1]] }, /needs 12 bytes of FP32, but its size .* is 4/],
      [{ raw_input_contents: [] }, /needs 3 values, but holds 0/],
      [{ inputs: [{ ...pixels, shape: [-1, 3] }, k] }, /the dimension -1/],
      [{ outputs: [{ name: 'ids', parameters: { classification: { int64_param: 2 } } }] }, /class/],
      [{ id: 'x'.repeat(1025) }, /id is over 1024 bytes/],
    ];
    for (const [change, cause] of wrong) {
      await assert.rejects(client.call('ModelInfer', { ...nearest, ...change }), (error: Error) => {
        assert.match(error.message, /^INVALID_ARGUMENT/);
        return cause.test(error.message);
      });
    }
  });

  it('sends a unary caller of a decoupled model to the stream', async () => {
    const unary = client.call('ModelInfer', asking('split', 'a'));
    await assert.rejects(unary, /UNIMPLEMENTED: .*ModelStreamInfer/);
    const response = await cluster.post('/v2/models/split/infer', {});
    assert.match(await response.text(), /ModelStreamInfer/);
  });

  it("leaves an ordinary model the short name that it shares with a generator's", async () => {
    await assert.rejects(
      client.call('ModelInfer', asking('failModel', '403')),
      /PERMISSION_DENIED/,
    );
  });

  for (const model of ['split', 'relay']) {
    it(`streams each response of ${model} as it comes, beside other requests`, async () => {
      const gate = new Gate();
      const stream = client.stream();
      stream.send(asking(model, `one ${gate.path}`, { id: 'a', ...WITH_FINAL }));
      stream.send(asking('waitModel', '/', { id: 'b' }));
      await Promise.all([stream.has('a:one'), stream.has('b:done.')]);
      gate.open();
      assert.match(await stream.finish(), /^OK/);
      assert.deepEqual(stream.seen.slice(2), [`a:${gate.path}`, 'a:.']);
    });
  }

  it('sends an empty final response only to those who ask', async () => {
    const stream = client.stream();
    stream.send(asking('split', 'one two', { id: 'a' }), asking('split', '', { id: 'b' }));
    stream.send(asking('split', '', { id: 'c', ...WITH_FINAL }));
    assert.match(await stream.finish(), /^OK/);
    assert.deepEqual(stream.seen.toSorted(), ['a:one', 'a:two', 'c:.']);
  });

  it('answers ordinary models in the order asked, though they run side by side', async () => {
    const gate = new Gate();
    const stream = client.stream({ 'x-request-id': 'in-order' });
    stream.send(asking('waitModel', gate.path, { id: 'a' }), asking('whoami', '', { id: 'b' }));
    stream.send(asking('default.whoami', '', { id: 'c' }), asking('split', 'last', { id: 'd' }));
    await stream.has('d:last');
    gate.open();
    await stream.finish();
    assert.match(stream.seen.join('|'), /^d:last\|a:done.\|b!Several .*\|c:in-order.$/);
  });

  it("goes on after a request's error, and reveals no bug", async () => {
    const stream = client.stream({ 'x-request-id': 'failing' });
    stream.send(asking('split', 'one !', { id: 'a' }), asking('split', '?', { id: 'b' }));
    stream.send({ model_name: 'split', id: 'c' });
    await eventually(() => stream.seen.length === 4);
    stream.send(asking('split', 'fine', { id: 'd' }));
    assert.match(await stream.finish(), /^OK/);
    const [shouted, first, bug, missing, last] = stream.seen.toSorted();
    assert.deepEqual([first, shouted, last], ['a:one', 'a!No shouting..', 'd:fine']);
    assert.match(`${bug} ${missing}`, /^b!(?!.*swordfish).* c!Missing input: "text"/);
    await logged('failing', 'swordfish');
    const route = '/v2/models/words.split/infer';
    assert.equal(await counted('troupe_grpc_requests_total', { route, status: 'INTERNAL' }), 1);
  });

  it('passes each request through middleware, with its key and its trace', async () => {
    const stranger = client.stream({ 'x-stranger': 'yes' });
    stranger.send(asking('split', 'one'), { model_name: 'split' });
    await stranger.finish();
    assert.deepEqual(stranger.seen, ['!Sign in..', '!Sign in..']);

    const stream = client.stream({ 'x-troupe-key': 'ada', traceparent });
    stream.send(asking('split', 'one'));
    assert.deepEqual((await once(stream.call, 'metadata'))[0].get('x-guard'), ['passed']);
    stream.send(asking('keyed.whoami', ''));
    await stream.has(':ada.');
    assert.equal((await serverSpan()).name, 'inference.GRPCInferenceService/ModelStreamInfer');
  });

  it('answers far more requests than it runs at once, compressed too', async () => {
    const gzip = { 'grpc.default_compression_algorithm': 2 };
    const stream = new InferenceClient(cluster.grpcAddress, gzip).stream();
    const ids = Array.from({ length: 300 }, (_, id) => `${id}`);
    stream.send(...ids.map((id) => asking('waitModel', '/', { id })));
    assert.match(await stream.finish(), /^OK/);
    assert.deepEqual(
      stream.seen,
      ids.map((id) => `${id}:done.`),
    );
  });

  it('stops the generator when the client cancels', async () => {
    const stream = client.stream({ 'x-request-id': 'cancelled' });
    stream.send(asking('split', `one ${new Gate().path}`));
    await stream.has(':one');
    stream.call.cancel();
    await logged('cancelled', 'stopped');
  });

  it('answers the requests before a message that is too large, and then ends', async () => {
    const stream = client.stream();
    stream.send(asking('split', 'one'), asking('split', 'x'.repeat(MAX_BODY_BYTES)));
    assert.match(await stream.ended, /^RESOURCE_EXHAUSTED: .*over the limit/);
    assert.deepEqual(stream.seen, [':one']);
  });
});

describe("Triton's stream, at a proxy's limits", () => {
  it('holds back a client that never reads, and lets another finish in a drain', async () => {
    const args = ['--send-timeout-ms', '2000'];
    const cluster = await startCluster({
      app: fixture('protocols/decoupled.ts'),
      grpc: true,
      args,
    });
    const before = residentBytes(cluster.main.pid);
    const deaf = new InferenceClient(cluster.grpcAddress).stream({}, { reads: false });
    deaf.send(...Array(8).fill(asking('flood', '')));
    await eventually(() => cluster.logs.some(({ message }) => /send-timeout-ms/.test(message)));
    await eventually(
      () => cluster.logs.filter(({ message }) => message === 'stopped').length === 8,
    );
    assert.ok(residentBytes(cluster.main.pid) - before < 64 * 2 ** 20);

    const gate = new Gate();
    const client = new InferenceClient(cluster.grpcAddress);
    const [busy, idle] = [client.stream(), client.stream()];
    idle.send(asking('split', 'one'));
    busy.send(asking('split', `one ${gate.path}`));
    await Promise.all([idle.has(':one'), busy.has(':one')]);
    cluster.main.kill('SIGTERM');
    assert.match(await idle.ended, /^UNAVAILABLE: .*shutting down/);
    gate.open();
    assert.match(await busy.ended, /^UNAVAILABLE/);
    assert.deepEqual(busy.seen, [':one', `:${gate.path}`]);
  });
});
