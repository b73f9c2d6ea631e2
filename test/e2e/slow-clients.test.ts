import assert from 'node:assert/strict';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { eventually, expectError, fixture, rawRequest, useCluster } from '../support/index.js';
import {
  BYTES,
  growBy,
  grpcMessage,
  grpcStatus,
  head,
  MIB,
  openGrpc,
  post,
  prefix,
  readAll,
  send,
  trickle,
} from './greedy-client.js';
import { OtlpReceiver } from './otlp-receiver.js';

const TIMEOUT_MS = 1500;
const INFER = '/v2/models/grow/infer';
const HEALTH = { ':path': '/grpc.health.v1.Health/Check' };
const traceparent = '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01';

describe('slow clients and broken responses', () => {
  const receiver = new OtlpReceiver();
  const env: Record<string, string> = {
    OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
    OTEL_TRACES_SAMPLER: 'parentbased_always_off',
    OTEL_BSP_SCHEDULE_DELAY: '50',
  };
  before(async () => {
    env.OTEL_EXPORTER_OTLP_ENDPOINT = (await receiver.listen()).url;
  });
  const timeouts = ['--send-timeout-ms', `${TIMEOUT_MS}`, '--receive-timeout-ms', `${TIMEOUT_MS}`];
  const args = [...timeouts, '--cors-origin', '*'];
  const cluster = useCluster({ app: fixture('greedy-target.mjs'), grpc: true, args, env });
  after(() => receiver.close());

  const loggedCut = (id: string, code: string) =>
    eventually(() => cluster.logs.some((log) => log.requestId === id && log.code === code));
  const counted = (protocol: string, route: string, status: string) =>
    eventually(async () => {
      const metrics = await cluster.metrics();
      return metrics.value(`troupe_${protocol}_requests_total`, { route, status }) ?? false;
    });
  const spansOf = (id: string) =>
    receiver.spans.filter(({ attributes }) => attributes['troupe.request_id'] === id);

  it('times out uploads that stall or trickle, on every protocol', async () => {
    const uploads = ['/size', INFER].flatMap((path) =>
      [0, 1].map(() => send(cluster, head(path, MIB), 'a')),
    );
    const calls = [0, 1, 2].map(() => openGrpc(cluster));
    for (const call of calls.slice(1)) call.write(prefix(MIB));
    for (const stream of [uploads[1]!, uploads[3]!, calls[2]!]) trickle(stream);
    const health = openGrpc(cluster, HEALTH).resume();
    const [texts, statuses] = await Promise.all([
      Promise.all(uploads.map(readAll)),
      Promise.all(calls.map(grpcStatus)),
      eventually(() => health.closed),
    ]);
    for (const text of texts) assert.match(text, /^HTTP\/1.1 408 .*--receive-timeout-ms/s);
    for (const each of statuses) assert.match(each, /^DEADLINE_EXCEEDED: .*--receive-timeout-ms/);
    await eventually(() => calls.every(({ closed }) => closed));
  });

  it('lets an upload or a download take longer than the timeouts while it advances', async () => {
    const steps = 30;
    const download = await rawRequest(
      `${cluster.url}/large`,
      { method: 'POST', headers: { 'content-type': 'application/json' } },
      `${60 * MIB}`,
    );
    const upload = send(cluster, head('/size', steps, { ...BYTES, connection: 'close' }));
    const call = openGrpc(cluster).end(grpcMessage('large', 8 * MIB));
    const trailers = once(call, 'trailers');
    const readSlowly = async (stream: AsyncIterable<Buffer>, total: number) => {
      let length = 0;
      for await (const piece of stream) {
        const before = Math.floor((length * steps) / total);
        length += piece.length;
        if (Math.floor((length * steps) / total) > before) await sleep(TIMEOUT_MS / 20);
      }
      assert.ok(length >= total);
    };
    const sendSlowly = async () => {
      for (let step = 0; step < steps; step++) await sleep(TIMEOUT_MS / 20, upload.write('a'));
    };
    const [text] = await Promise.all([
      readAll(upload),
      sendSlowly(),
      readSlowly(download, 60 * MIB),
      readSlowly(call, 8 * MIB),
    ]);
    assert.match(text, /^HTTP\/1.1 200 /);
    assert.equal((await trailers)[0]['grpc-status'], '0');
  });

  it('frees a replica whose every slot has a stream that nobody reads', async () => {
    for (let at = 0; at < 32; at++) {
      send(cluster, post('/flood', at % 2 ? MIB : 65_536, { 'x-request-id': `unread-${at}` }));
    }
    for (let at = 0; at < 32; at++) await loggedCut(`unread-${at}`, 'send_timeout');
    await eventually(async () => (await cluster.call('/openStreams')) === 0);
    await eventually(async () => (await counted('http', '/flood', '408')) === 32);
  });

  it('cuts a whole reply that nobody reads, on every protocol', async () => {
    send(cluster, post('/large', 20e6, { 'x-request-id': 'http' }));
    send(cluster, post(INFER, growBy(20), { 'x-request-id': 'infer' }));
    const call = openGrpc(cluster, { 'x-request-id': 'grpc' }).end(grpcMessage('large', 20e6));
    for (const id of ['http', 'infer', 'grpc']) await loggedCut(id, 'send_timeout');
    await eventually(() => call.closed);
    await counted('grpc', '/large', 'DEADLINE_EXCEEDED');
  });

  it('logs, counts and traces a stream that breaks after its head as a failure', async () => {
    const headers = { 'x-request-id': 'broken', traceparent };
    await assert.rejects(async () => (await cluster.post('/breaks', 0, { headers })).text());
    const events = await cluster.call('/breaks', 0, { headers: { accept: 'text/event-stream' } });
    assert.match(events, /event: error\ndata: .*"conflict"/);
    await loggedCut('broken', 'conflict');
    await eventually(async () => (await counted('http', '/breaks', '409')) === 2);
    await eventually(() => {
      const { attributes } = spansOf('broken').find(({ name }) => name === 'POST /breaks')!;
      assert.equal(attributes['error.type'], 'conflict');
      assert.equal(attributes['url.scheme'], 'http');
      assert.equal(Number(attributes['http.response.status_code']), 200);
    });
  });

  it('closes the connection when a stream breaks behind another response', async () => {
    const text = await readAll(send(cluster, post('/large', MIB) + post('/breaks', 0)));
    assert.match(text, /^HTTP\/1.1 200 /);
    assert.ok(text.length > MIB && !text.endsWith('0\r\n\r\n'));
  });

  it('names a gRPC span in the old conventions and the new, and types each failure', async () => {
    const call = openGrpc(cluster, { 'x-request-id': 'thrown', traceparent });
    assert.match(await grpcStatus(call.end(grpcMessage('large', -1))), /^INTERNAL/);
    const attributesOf = (name: RegExp) =>
      spansOf('thrown').find((span) => name.test(span.name))!.attributes;
    await eventually(() => {
      assert.equal(attributesOf(/^Target/)['error.type'], 'RangeError');
      const attributes = attributesOf(/Call$/);
      assert.equal(attributes['error.type'], 'INTERNAL');
      assert.equal(attributes['rpc.response.status_code'], 'INTERNAL');
      assert.equal(attributes['rpc.system.name'], 'grpc');
      assert.equal(attributes['rpc.system'], 'grpc');
      assert.equal(attributes['rpc.method'], 'Call');
    });
  });

  it('keeps the status of an error whose details JSON cannot hold', async () => {
    assert.equal((await expectError(cluster.post('/oddDetails'), 422)).details, undefined);
    const call = openGrpc(cluster).end(grpcMessage('oddDetails', null));
    assert.equal(await grpcStatus(call), 'FAILED_PRECONDITION: No.');
  });

  it('sends the same header bytes on a whole and on a streamed response', async () => {
    for (const path of ['/whole', '/streamed']) {
      const { headers } = await rawRequest(cluster.url + path);
      assert.equal('content-length' in headers, path === '/whole');
      assert.equal(headers['x-name'], 'caf\xe9');
      assert.equal(headers['content-disposition'], 'attachment; filename="\xe9.txt"');
    }
  });

  it('answers a HEAD with the head of a stream, and keeps the connection usable', async () => {
    const first = 'HEAD /streamed HTTP/1.1\r\nhost: test\r\n\r\n';
    const text = await readAll(
      send(cluster, first, post('/echo', 'next', { connection: 'close' })),
    );
    assert.match(text, /^HTTP\/1.1 200 .*HTTP\/1.1 200 .*next/s);
  });

  it('lets a page read where the JSON of an inference ends', async () => {
    const headers = { origin: 'https://page.example' };
    const response = await cluster.post(INFER, growBy(0), { headers });
    assert.ok(response.headers.has('inference-header-content-length'));
    assert.match(
      response.headers.get('access-control-expose-headers')!,
      /inference-header-content-length/,
    );
  });

  it('refuses a large health check, compressed or not', async () => {
    const packed = gzipSync(Buffer.alloc(MIB));
    for (const message of [[prefix(MIB)], [prefix(packed.length, true), packed]]) {
      const call = openGrpc(cluster, { ...HEALTH, 'grpc-encoding': 'gzip' });
      assert.match(await grpcStatus(call.end(Buffer.concat(message))), /^RESOURCE_EXHAUSTED/);
    }
  });
});
