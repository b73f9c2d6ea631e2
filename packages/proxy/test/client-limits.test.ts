import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { connect } from 'node:net';
import { createLogger } from '@troupe/shared/log/logger';
import fc from 'fast-check';
import { GrpcClient } from '../../../test/e2e/grpc-client.js';
import { defer } from '../../../test/support/cleanup.js';
import { Admission } from '../src/admission/admission.js';
import { Upload } from '../src/admission/upload.js';
import { Gateway } from '../src/gateway.js';
import { startGrpcServer } from '../src/grpc/grpc-server.js';
import { HttpServer } from '../src/http/http-server.js';
import { makeBudgets } from '../src/limits/budgets.js';
import { MAX_CONNECTIONS, MAX_UPLOAD_MS } from '../src/limits/client-limits.js';
import { SLICE_BYTES, SlicedWriter } from '../src/limits/sliced-writer.js';

const MIB = 2 ** 20;
const LIMITS = { maxBodyBytes: 64 * MIB, sendTimeoutMs: 60_000, receiveTimeoutMs: 30_000 };
const LOOPBACK = { host: '127.0.0.1', port: 0, corsOrigins: [] };

const gatewayOn = (transport = {}) =>
  new Gateway(transport as never, LIMITS, createLogger('error'), () => {});

describe("a proxy's budgets", () => {
  it('keep room for middling bodies, and beyond that for small ones', () => {
    const { bodies } = makeBudgets(64 * MIB);
    for (const size of [2 * MIB, MIB, 65_536]) {
      assert.equal(bodies.hold(size), undefined);
      while (!bodies.hold(size));
    }
    assert.equal(bodies.hold(1)?.code, 'overloaded');
  });

  it('make room for a reply by cutting the longest stalled readers, and only stalled ones', () => {
    const { replies } = makeBudgets(64 * MIB);
    const cut: number[] = [];
    const reader = (stalledMs: number) => ({ stalledMs, cut: () => void cut.push(stalledMs) });
    for (const stalledMs of [2000, 0, 5000, 500]) replies.hold(reader(stalledMs), 64 * MIB);
    assert.equal(replies.hold(reader(0), 64 * MIB), undefined);
    assert.deepEqual(cut, [5000]);
    assert.equal(replies.hold(reader(0), 128 * MIB)?.code, 'reply_dropped');
    assert.deepEqual(cut, [5000, 2000]);
  });

  it('take one reply of any size, and share a total', () => {
    const { bodies, replies } = makeBudgets(64 * MIB);
    const reader = { stalledMs: 0, cut() {} };
    assert.equal(replies.hold(reader, 400 * MIB), undefined);
    assert.equal(bodies.hold(128 * MIB), undefined);
    assert.equal(bodies.hold(64 * MIB)?.code, 'overloaded');
    replies.releaseAll(reader);
    assert.equal(bodies.hold(64 * MIB), undefined);
  });
});

describe('an upload', () => {
  const begin = (gateway = gatewayOn()) => new Upload(new Admission(gateway, {}, []), 256_000);

  /** How long it lasts when it sends that much each second. */
  function lifetimeMs(bytesPerSecond: number) {
    const upload = begin();
    let ms = 0;
    for (; !upload.checkPace(1000); ms += 1000) upload.add(Buffer.alloc(bytesPerSecond));
    return ms;
  }

  it('must bring 1/256 of its size in each receive timeout, and end within the overall bound', () => {
    assert.equal(lifetimeMs(33), LIMITS.receiveTimeoutMs);
    assert.equal(lifetimeMs(34), MAX_UPLOAD_MS);
  });

  it('gives a large body whole and in order', () => {
    const body = randomBytes(5 * MIB);
    const upload = new Upload(new Admission(gatewayOn(), {}, []), body.length);
    for (let at = 0; at < body.length; at += 60_001) upload.add(body.subarray(at, at + 60_001));
    assert.equal(upload.pieces.length, 1);
    assert.ok(body.equals(upload.pieces[0]!));
  });

  it('is charged for each piece, however small', () => {
    const gateway = gatewayOn();
    gateway.bodies.hold(528 * MIB - 1024);
    const upload = begin(gateway);
    while (!upload.add(Buffer.alloc(1)));
    assert.equal(upload.receivedBytes, 4);
  });
});

describe('writing in slices', () => {
  it('keeps every byte in order, and less than two slices on their way', () => {
    const lengths = fc.array(fc.oneof(fc.nat(10), fc.nat(3 * SLICE_BYTES)), { maxLength: 6 });
    const property = fc.property(lengths, (sizes) => {
      const chunks = sizes.map((size, at) => Buffer.alloc(size, `${at}abcde`));
      const [written, sent, waiting]: [Uint8Array[], Uint8Array[], (() => void)[]] = [[], [], []];
      const writer = new SlicedWriter({
        write(slice, done) {
          assert.ok(writer.pendingBytes < 2 * SLICE_BYTES);
          written.push(slice);
          waiting.push(done);
        },
        sent: (chunk) => sent.push(chunk),
        failed: (thrown) => assert.ifError(thrown),
      });
      for (const chunk of chunks) writer.write(chunk);
      writer.finish(() => written.push(Buffer.from('end')));
      while (waiting.length > 0) waiting.shift()!();
      assert.ok(Buffer.concat(written).equals(Buffer.concat([...chunks, Buffer.from('end')])));
      assert.deepEqual(sent, chunks);
    });
    fc.assert(property, { seed: 11, numRuns: 50 });
  });
});

describe("a proxy's ports", () => {
  async function listen(gateway: Gateway) {
    const http = new HttpServer(gateway, LOOPBACK);
    defer(() => http.close());
    return http.listen();
  }

  it('fail every health check, with the cause, while the transport has a fault', async () => {
    const transport = { fault: undefined as string | undefined, countLinks: () => ({ direct: 0 }) };
    const gateway = gatewayOn(transport);
    const route = { application: 'app', replicas: [], unrouted: [] };
    gateway.update([{ routePrefix: '/', surface: { apis: [] }, ready: true, route }] as never);
    const url = await listen(gateway);
    const grpc = await startGrpcServer(gateway, LOOPBACK);
    const client = new GrpcClient(grpc.address);
    defer(() => [client.close(), grpc.close()]);
    for (const fault of [undefined, 'NATS refuses our permissions.', undefined]) {
      transport.fault = fault;
      for (const path of ['/-/healthz', '/v2/health/ready']) {
        const response = await fetch(url + path);
        assert.equal(response.status, fault ? 503 : 200);
        assert.ok((await response.text()).includes(fault ?? ''));
      }
      assert.equal(await client.health(), fault ? 'NOT_SERVING' : 'SERVING');
    }
  });

  it('reset a connection that pipelines past the bound, and go on serving', async () => {
    const gateway = gatewayOn();
    const surface = { apis: [], hasCall: true };
    const route = { application: 'app', replicas: [], unrouted: [] };
    const patient = { ...route, maxQueuedRequests: 10 ** 6, requestTimeoutMs: 60_000 };
    gateway.update([{ routePrefix: '/', surface, ready: true, route: patient }] as never);
    const url = await listen(gateway);
    const socket = connect(Number(new URL(url).port), '127.0.0.1');
    socket.write('GET / HTTP/1.1\r\nhost: a\r\n\r\n'.repeat(MAX_CONNECTIONS + 2));
    const [error] = await once(socket, 'error');
    assert.match(error.code, /ECONNRESET|EPIPE/);
    assert.ok(gateway.routers.idle);
    assert.equal((await fetch(`${url}/-/healthz`)).status, 200);
  });
});
