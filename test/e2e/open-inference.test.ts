import assert from 'node:assert/strict';
import { deflateSync, gzipSync } from 'node:zlib';
import { Gate } from '../support/gate.js';
import { eventually, onBothTransports } from '../support/index.js';
import { MAX_BODY_BYTES, traceparent, useProtocolsCluster } from './protocols-cluster.js';

const HEADER_LENGTH = 'inference-header-content-length';
const pixels = { name: 'pixels', datatype: 'FP32', shape: [1, 3], data: [[1, 0, 0]] };
const k = { name: 'k', datatype: 'INT32', shape: [1], data: [1] };
const textInput = (text: string) => ({
  inputs: [{ name: 'text', datatype: 'BYTES', shape: [1], data: [text] }],
});

async function expectRefusal(pending: Promise<Response>, status: number, cause: RegExp) {
  const response = await pending;
  const { error } = await response.json();
  assert.equal(response.status, status, error);
  assert.match(error, cause);
  return response;
}

onBothTransports('the Open Inference Protocol', (transport) => {
  const { cluster, logged, serverSpan, counted } = useProtocolsCluster(transport);
  /** As tritonclient does, it sends no Content-Type. */
  const infer = (model: string, request: object, headers = {}, signal?: AbortSignal) => {
    const body = Buffer.isBuffer(request) ? request : Buffer.from(JSON.stringify(request));
    return cluster.fetch(`/v2/models/${model}/infer`, { method: 'POST', body, headers, signal });
  };
  const textOf = async (pending: Promise<Response>) =>
    (await (await pending).json()).outputs[0].data[0];

  it('describes the server and its models', async () => {
    const server = await (await cluster.fetch('/v2')).json();
    assert.deepEqual(server, {
      name: 'troupe',
      version: server.version,
      extensions: ['binary_tensor_data'],
    });
    for (const path of [
      'health/live',
      'health/ready',
      'models/nearest/ready',
      'models/palette.nearest/versions/1/ready',
    ]) {
      assert.equal((await cluster.fetch(`/v2/${path}`)).status, 200, path);
    }
    assert.deepEqual(await (await cluster.fetch('/v2/models/nearest')).json(), {
      name: 'nearest',
      platform: 'troupe',
      inputs: [
        { name: 'pixels', datatype: 'FP32', shape: [-1, 3] },
        { name: 'k', datatype: 'INT32', shape: [1] },
      ],
      outputs: [
        { name: 'ids', datatype: 'INT64', shape: [-1, -1] },
        { name: 'names', datatype: 'BYTES', shape: [-1, -1] },
        { name: 'distances', datatype: 'FP32', shape: [-1, -1] },
      ],
    });
  });

  it('says what there is, for an unknown or ambiguous model, route or verb', async () => {
    await expectRefusal(cluster.fetch('/v2/models/nope/ready'), 404, /palette\.nearest/);
    await expectRefusal(cluster.fetch('/v2/models/%E0%A4%A'), 404, /no model/);
    await expectRefusal(infer('double', {}), 404, /io\.fields of tensors/);
    await expectRefusal(infer('whoami', {}), 404, /Several applications.*default\.whoami/);
    await expectRefusal(cluster.fetch('/v2/repository/index'), 404, /\/v2\/health\/live/);
    const response = await expectRefusal(cluster.fetch('/v2/models/nearest/infer'), 405, /POST/);
    assert.equal(response.headers.get('allow'), 'POST');
  });

  it('infers in JSON, with every bit of a 64-bit integer, as plain HTTP does', async () => {
    const response = await infer('nearest', {
      id: '42',
      inputs: [pixels, k],
      outputs: [{ name: 'ids' }],
    });
    assert.equal(
      await response.text(),
      '{"model_name":"nearest","id":"42","outputs":[{"name":"ids","datatype":"INT64","shape":[1,1],"data":[9007199254740993]}]}',
    );
    const plain = await cluster.post('/palette/nearest', { pixels: pixels.data, k: k.data });
    assert.equal(
      await plain.text(),
      '{"ids":[[9007199254740993]],"names":[["red"]],"distances":[[0]]}',
    );
  });

  it('infers with binary tensors at every alignment, compressed or not', async () => {
    const request = {
      inputs: [{ ...pixels, data: undefined, parameters: { binary_data_size: 12 } }, k],
      parameters: { binary_data_output: true },
      outputs: [
        { name: 'names' },
        { name: 'ids' },
        { name: 'distances', parameters: { binary_data: false } },
      ],
    };
    const encodings = [
      ['identity', (bytes: Buffer) => bytes],
      ['gzip', gzipSync],
      ['deflate', deflateSync],
    ] as const;
    for (const padding of ['', ' ', '  ', '   ']) {
      for (const [encoding, encode] of encodings) {
        const json = Buffer.from(JSON.stringify(request) + padding);
        const body = encode(Buffer.concat([json, Buffer.from(Float32Array.of(0, 0, 1).buffer)]));
        const response = await infer('nearest', body, {
          [HEADER_LENGTH]: json.length,
          'content-encoding': encoding,
          'accept-encoding': encoding,
        });
        assert.equal(response.headers.get('content-encoding') ?? 'identity', encoding);
        const reply = Buffer.from(await response.arrayBuffer());
        const length = Number(response.headers.get(HEADER_LENGTH));
        const { outputs } = JSON.parse(reply.toString('utf8', 0, length));
        assert.deepEqual(
          outputs.map(({ parameters, data }: any) => parameters?.binary_data_size ?? data),
          [8, 8, [0]],
        );
        assert.equal(reply.toString('hex', length), '04000000626c7565' + '0500000000002000');
      }
    }
  });

  it('refuses bad input with its cause', async () => {
    const inputs = [pixels, k];
    await expectRefusal(infer('nearest', Buffer.from('{')), 400, /not valid JSON/);
    await expectRefusal(infer('nearest', { inputs: [pixels] }), 400, /Missing input: "k"/);
    await expectRefusal(
      infer('nearest', { inputs }, { [HEADER_LENGTH]: 1e9 }),
      400,
      /Header-Content-Length/,
    );
    await expectRefusal(
      infer('nearest', { inputs }, { 'content-encoding': 'gzip' }),
      400,
      /not valid gzip/,
    );
    await expectRefusal(
      infer('nearest', { inputs, outputs: [{ name: 'x' }] }),
      400,
      /no output named "x"/,
    );
    const wrongDims = { ...pixels, shape: [3], data: [1, 0, 0] };
    await expectRefusal(infer('nearest', { inputs: [wrongDims, k] }), 400, /pixels.*\[-1, 3\]/);
  });

  it('refuses a body over the limit, before or after decompression', async () => {
    const body = Buffer.alloc(MAX_BODY_BYTES + 1);
    await expectRefusal(infer('nearest', body), 413, /limit/);
    await expectRefusal(
      infer('nearest', gzipSync(body), { 'content-encoding': 'gzip' }),
      413,
      /limit/,
    );
  });

  it('passes a ServeError on, and only logs any other', async () => {
    await expectRefusal(infer('failModel', textInput('422')), 422, /^Refused with 422/);
    const busy = await expectRefusal(infer('failModel', textInput('503')), 503, /Refused/);
    assert.equal(busy.headers.get('retry-after'), '1');
    const failed = await expectRefusal(
      infer('failModel', textInput('0')),
      500,
      /^(?!.*swordfish).*server log/,
    );
    await logged(failed.headers.get('x-request-id')!, 'swordfish');
  });

  it('passes the request id and the key to the handler', async () => {
    assert.equal(
      await textOf(infer('default.whoami', textInput('?'), { 'x-request-id': 'mine' })),
      'mine',
    );
    assert.equal(
      await textOf(infer('keyed.whoami', textInput('?'), { 'x-troupe-key': 'ada' })),
      'ada',
    );
    await expectRefusal(infer('keyed.whoami', textInput('?')), 400, /key/);
  });

  it('aborts the handler at the deadline, and when the client leaves', async () => {
    const request = textInput(new Gate().path);
    const late = infer('waitModel', request, {
      'x-request-id': 'late',
      'x-request-timeout-ms': 1000,
    });
    const leaving = new AbortController();
    const left = assert.rejects(
      infer('waitModel', request, { 'x-request-id': 'left' }, leaving.signal),
    );
    await logged('left', 'waiting');
    leaving.abort();
    await Promise.all([left, expectRefusal(late, 504, /./)]);
    await logged('left', 'aborted');
    await logged('late', 'aborted');
  });

  it("joins the client's trace, and counts requests under the model's full name", async () => {
    const route = '/v2/models/palette.nearest/infer';
    const request = { inputs: [pixels, { ...k, data: [99] }] };
    await expectRefusal(
      infer('nearest/versions/chosen-by-client', request, { traceparent }),
      422,
      /k must/,
    );
    assert.equal((await serverSpan()).name, `POST ${route}`);
    assert.equal(
      await counted('troupe_http_requests_total', { application: 'palette', route, status: '422' }),
      1,
    );
    assert.doesNotMatch((await cluster.metrics()).text, /chosen-by-client|nope/);
  });

  // Last, because it ends the cluster.
  it('drains on SIGTERM: it is live but not ready, and running requests finish', async () => {
    const gate = new Gate();
    const running = textOf(infer('waitModel', textInput(gate.path), { 'x-request-id': 'running' }));
    await logged('running', 'waiting');
    const exit = cluster.main.stop();
    await eventually(() => expectRefusal(cluster.fetch('/v2/health/ready'), 503, /Draining/));
    await expectRefusal(cluster.fetch('/v2/models/nearest/ready'), 503, /not ready/);
    assert.equal((await cluster.fetch('/v2/health/live')).status, 200);
    gate.open();
    assert.equal(await running, 'done');
    assert.equal((await exit).code, 0);
  });
});
