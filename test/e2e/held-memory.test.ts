import assert from 'node:assert/strict';
import { once } from 'node:events';
import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import {
  defer,
  eventually,
  expectError,
  fixture,
  Gate,
  isAlive,
  onBothTransports,
  residentBytes,
  useCluster,
} from '../support/index.js';
import {
  BYTES,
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

const BODY = Buffer.alloc(64 * MIB);
const PACKED = gzipSync(BODY);
const INFER = '/v2/models/default.grow/infer';
const GZIP = { ...BYTES, 'content-encoding': 'gzip', connection: 'close' };

const times = <Each>(count: number, make: (at: number) => Each) =>
  Array.from({ length: count }, (_, at) => make(at));
const statusOf = async (socket: Socket) => Number((await readAll(socket)).slice(9, 12));

onBothTransports('the memory that clients can hold', (transport) => {
  const args = ['--send-timeout-ms', '4000', '--receive-timeout-ms', '4000'];
  const cluster = useCluster({ transport, app: fixture('greedy.yaml'), grpc: true, args });

  const cuts = (id: string) =>
    cluster.logs.filter((log) => log.requestId === id && log.code === 'send_timeout').length;
  const upload = (path: string, bytes: number, headers = {}) =>
    cluster.fetch(path, {
      method: 'POST',
      body: BODY.subarray(0, bytes),
      headers: { ...BYTES, ...headers },
    });
  const stallUploads = () =>
    times(8, () => send(cluster, head('/size', BODY.length, BYTES), BODY.subarray(1000)));

  /** Has a well-behaved client call throughout `abuse`, and insists that no process passes 1 GiB. */
  async function during(abuse: () => Promise<unknown>) {
    const pids = [cluster.main.pid, ...cluster.main.descendants()];
    const peaks = new Map<number, number>();
    const sampler = setInterval(() => {
      for (const pid of pids.filter(isAlive)) {
        peaks.set(pid, Math.max(peaks.get(pid) ?? 0, residentBytes(pid)));
      }
    }, 25);
    let isOver = false;
    const behave = async () => {
      while (!isOver) assert.equal(await sleep(25, cluster.call('/echo', 'fine')), 'fine');
    };
    const finish = () => {
      isOver = true;
      clearInterval(sampler);
    };
    await Promise.all([behave(), abuse().finally(finish)]).finally(finish);
    const report = [...peaks.values()].map((bytes) => Math.round(bytes / MIB)).join(', ');
    if (process.env.SHOW_PEAKS) console.log(`${transport}, peak MiB of each process: ${report}`);
    assert.ok(Math.max(...peaks.values()) < 1024 * MIB, `The peaks in MiB were ${report}`);
  }

  async function blockBusyReplica() {
    const gate = new Gate();
    defer(() => gate.open());
    const seen = () => cluster.logs.filter(({ message }) => message === 'blocked').length;
    const before = seen();
    const blocked = cluster.call('/busy/block', gate.path);
    await eventually(() => seen() > before);
    return () => {
      gate.open();
      return blocked;
    };
  }

  const timeOutOnBusyReplica = () =>
    statusOf(
      send(
        cluster,
        head('/busy/size', 60 * MIB, {
          ...BYTES,
          'x-request-timeout-ms': 300,
          connection: 'close',
        }),
        BODY.subarray(0, 60 * MIB),
      ),
    );

  function sendPacked(count: number) {
    const overGrpc = () =>
      grpcStatus(
        openGrpc(cluster, { 'grpc-encoding': 'gzip' }).end(
          Buffer.concat([prefix(PACKED.length, true), PACKED]),
        ),
      );
    const overHttp = (path: string) =>
      statusOf(send(cluster, head(path, PACKED.length, GZIP), PACKED));
    return Promise.all([
      Promise.all(times(count, () => overHttp('/size'))),
      Promise.all(times(count / 4, () => overHttp(INFER))),
      Promise.all(times(count / 4, overGrpc)),
    ]);
  }

  it('stays under 1 GiB in each process under every abuse at once', () =>
    during(async () => {
      const unblock = await blockBusyReplica();
      const id = { 'x-request-id': 'at-once' };
      const late = [await timeOutOnBusyReplica(), await timeOutOnBusyReplica()];
      assert.deepEqual(late, [504, 504]);
      const uploads = stallUploads();
      trickle(uploads[0]!);
      const call = openGrpc(cluster);
      call.write(Buffer.concat([prefix(BODY.length), BODY.subarray(0, 8 * MIB)]));
      send(cluster, post('/large', 20e6, id).repeat(80));
      times(8, () => send(cluster, post('/large', 20e6)));
      times(4, () => openGrpc(cluster).end(grpcMessage('large', 20e6)));
      times(32, () => send(cluster, post('/flood', 65_536, { 'x-request-id': 'at-once-stream' })));
      // Some gigabytes cross the loopback first, which is slow beside other tests.
      const patience = { timeoutMs: 120_000 };
      await Promise.all([
        sendPacked(transport === 'embedded' ? 24 : 8),
        grpcStatus(call),
        ...times(8, timeOutOnBusyReplica),
        ...uploads.map((socket) =>
          eventually(() => socket.resume().bytesRead > 0 || socket.destroyed, patience),
        ),
        eventually(() => cuts('at-once') > 0 && cuts('at-once-stream') === 32, patience),
      ]);
      await unblock();
    })).timeout(240_000);

  // What follows is the proxy's own work, which the transport does not change.
  if (transport !== 'embedded') return;

  it('serves small requests while stalled uploads fill the budget, and large ones after', async () => {
    await eventually(async () => (await upload('/busy/size', 1)).ok);
    const uploads = stallUploads();
    await eventually(() => uploads.every(({ writableLength }) => writableLength === 0));
    await eventually(() => expectError(upload('/size', 2 * MIB), 503, 'overloaded'));
    assert.equal(await (await upload('/size', MIB / 2)).json(), MIB / 2);
    assert.match(await grpcStatus(openGrpc(cluster).end(grpcMessage('echo', 1))), /^OK/);
    await Promise.all(uploads.map((socket) => once(socket, 'readable')));
    assert.equal(await (await upload('/size', 2 * MIB)).json(), 2 * MIB);
  });

  it('bounds unread replies on 80 connections, and says of a dropped one that it ran', () =>
    during(async () => {
      const id = { 'x-request-id': 'unread', connection: 'close' };
      const sockets = times(80, () => send(cluster, post('/large', 20e6, id)));
      const starts = await Promise.all(
        sockets.map(async (socket) => {
          await once(socket, 'readable');
          return `${socket.read(Math.min(socket.readableLength, 1000))}`;
        }),
      );
      const dropped = starts.filter((text) => !text.startsWith('HTTP/1.1 200'));
      // Where replies come slowly, readers have stalled by the time the budget is full, and are cut early.
      const wasCutEarly = ({ requestId, message }) =>
        requestId === 'unread' && /no bytes for [1-3]\d{3} ms/.test(message);
      await eventually(() => dropped.length > 0 || cluster.logs.some(wasCutEarly));
      for (const text of dropped)
        assert.match(text, /^HTTP\/1.1 502.*reply_dropped.*The call ran/s);
      await eventually(() => cuts('unread') === 80 - dropped.length);
      assert.equal((await (await cluster.post('/large', 20e6)).arrayBuffer()).byteLength, 20e6);
    }));

  it('counts requests that timed out on a busy replica until they are really freed', () =>
    during(async () => {
      const unblock = await blockBusyReplica();
      for (let at = 0; at < 8; at++) assert.equal(await timeOutOnBusyReplica(), 504);
      await expectError(upload('/size', 60 * MIB), 503, 'overloaded');
      await unblock();
      await eventually(async () => (await (await upload('/size', 60 * MIB)).json()) === 60 * MIB);
    }));
});
