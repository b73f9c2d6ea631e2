import assert from 'node:assert/strict';
import type { LogRecord } from '@troupe/shared/log/record';
import {
  type Cluster,
  defer,
  eventually,
  expectError,
  fixture,
  onBothTransports,
  startCluster,
  useCluster,
} from '../support/index.js';
import { GrpcClient } from './grpc-client.js';
import { SocketClient } from './socket-client.js';

const app = fixture('outcomes.mjs');
const named = (id: string) => ({ headers: { 'x-request-id': id } });
const hasty = (id: string) => ({ headers: { 'x-request-id': id, 'x-request-timeout-ms': '300' } });

async function kept(cluster: Cluster, id: string): Promise<LogRecord[]> {
  const page: any = await (await cluster.admin(`/api/logs?requestId=${id}`)).json();
  return page.records.filter(({ proxy }: LogRecord) => proxy);
}

async function outcomeOf(cluster: Cluster, id: string) {
  const [record, ...more] = await eventually(async () => {
    const records = await kept(cluster, id);
    return records.length > 0 && records;
  });
  assert.deepEqual(more, []);
  const [replica] = await cluster.replicas('Outcomes');
  assert.equal(record!.replica, replica!.id);
  return `${record!.protocol} ${record!.route} ${record!.status}`;
}

onBothTransports('the access log', (transport) => {
  const cluster = useCluster({ transport, app, grpc: true });

  it('has a 504 for `troupe logs` to find, and by default no success or 4xx', async () => {
    await cluster.call('/fine', undefined, named('success'));
    await expectError(cluster.post('/nowhere', undefined, named('missing')), 404);
    await expectError(cluster.post('/hang?secret=1', undefined, hasty('timed-out-17')), 504);
    assert.equal(await outcomeOf(cluster, 'timed-out-17'), 'http /hang 504');
    assert.deepEqual([await kept(cluster, 'success'), await kept(cluster, 'missing')], [[], []]);

    const output = await cluster.command(['logs', '--json', '--request-id', 'timed-ou']);
    const records: LogRecord[] = output.match(/.+/g)!.map((line) => JSON.parse(line));
    const record = records.find(({ proxy }) => proxy)!;
    assert.match(record.message, /^POST \/hang 504: \w/);
    assert.ok((record.durationMs as number) >= 290);
    await eventually(() => cluster.logs.some(({ message }) => message === record.message));
  });

  it('has the failures of streams, WebSockets, gRPC and Open Inference', async () => {
    await (await cluster.post('/crack', undefined, named('stream'))).text().catch(() => {});
    const url = `${cluster.url.replace('http', 'ws')}/refuse`;
    const socket = await SocketClient.open(url, named('socket'));
    socket.ws.send('this');
    await socket.closed;
    const grpc = new GrpcClient(cluster.grpcAddress);
    defer(() => grpc.close());
    await grpc.start({ api_name: 'hang', json: { nullValue: 0 } }, hasty('grpc').headers);
    const inputs = [{ name: 'x', datatype: 'FP32', shape: [1], data: [1] }];
    await expectError(cluster.post('/v2/models/infer/infer', { inputs }, hasty('infer')), 504);

    assert.equal(await outcomeOf(cluster, 'stream'), 'http /crack 500');
    assert.equal(await outcomeOf(cluster, 'socket'), 'websocket /refuse 500');
    assert.equal(await outcomeOf(cluster, 'grpc'), 'grpc /hang 504');
    assert.equal(await outcomeOf(cluster, 'infer'), 'http /v2/models/default.infer/infer 504');
  });
});

describe('--access-log', () => {
  it('all has every request but the probes, from workers too', async () => {
    const cluster = await startCluster({ app, args: ['--access-log', 'all', '--workers', '2'] });
    await cluster.fetch('/-/livez', named('probe'));
    await eventually(async () => (await cluster.fetch('/-/healthz')).ok);
    await cluster.call('/fine', undefined, named('success'));
    assert.equal(await outcomeOf(cluster, 'success'), 'http /fine 200');
    await eventually(() => cluster.logs.some(({ requestId }) => requestId === 'success'));
    assert.ok(!cluster.main.output.includes('/-/livez'));
  });

  it('off has none', async () => {
    const cluster = await startCluster({ app, args: ['--access-log', 'off'] });
    await expectError(cluster.post('/hang', undefined, hasty('timed-out')), 504);
    await cluster.main.stop();
    assert.ok(!cluster.logs.some(({ route }) => route));
  });
});
