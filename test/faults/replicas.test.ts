import assert from 'node:assert/strict';
import {
  type Cluster,
  eventually,
  expectError,
  isAlive,
  onBothTransports,
  startCluster,
} from '../support/index.js';
import { kill, whileFrozen } from './observe.js';
import { Load, Probe, pidsOf } from './probe.js';

const HEALTH_TIMEOUT_MS = 1000;

onBothTransports('a replica in trouble', (transport) => {
  let cluster: Cluster;
  let probe: Probe;

  before(async () => {
    probe = new Probe();
    const front = {
      replicas: 2,
      healthCheckPeriodMs: 200,
      healthCheckTimeoutMs: HEALTH_TIMEOUT_MS,
    };
    cluster = await startCluster({ transport, app: probe.configure({ front }) });
  });
  after(() => cluster.close());
  beforeEach(() => cluster.settled('Front', 2));

  const message = async () => (await cluster.deployment('Front')).message;
  const restarts = async (reason: string) =>
    (await cluster.metrics()).value('troupe_replica_restarts_total', { reason });

  async function replaced(pid: number) {
    await eventually(async () => !pidsOf(await cluster.settled('Front', 2)).includes(pid));
    assert.ok(!isAlive(pid));
  }

  it('is left alone while it blocks for three health timeouts, within a deadline', async () => {
    const before = pidsOf(await cluster.replicas('Front'));
    assert.ok(before.includes(await cluster.call('/block', { ms: 3 * HEALTH_TIMEOUT_MS + 500 })));
    assert.deepEqual(pidsOf(await cluster.replicas('Front')), before);
  });

  it('is passed over and replaced when it blocks for ever, and the call gets 504', async () => {
    const blocks = probe.events('blocking').length;
    // Long enough for the replica to report that its earlier calls, with later deadlines, are over.
    await eventually(async () => (await cluster.replicas('Front')).every((one) => !one.ongoing));
    const call = cluster.post('/block', {}, { headers: { 'x-request-timeout-ms': '2000' } });
    const { pid } = await probe.seen('blocking', blocks + 1);
    await expectError(call, 504, 'timeout');
    const load = new Load(cluster);
    await replaced(pid);
    await load.finish();
    assert.match(await message(), /event loop was blocked/);
    assert.equal(await restarts('stuck'), 1);
  });

  it('gives 502 when it is killed in mid-call, and the call is not run again', async () => {
    const call = cluster.post('/hold', { flag: 'once' });
    const { pid } = await probe.seen('once');
    await kill(pid);
    await expectError(call, 502, 'replica_lost');
    await replaced(pid);
    assert.equal(probe.events('once').length, 1);
    assert.match(await message(), /killed by SIGKILL/);
  });

  it('has an idempotent call run again elsewhere when it is killed', async () => {
    const call = cluster.call('/holdIdempotent', { flag: 'again' });
    const { pid } = await probe.seen('again');
    await kill(pid);
    probe.raise('again');
    assert.equal(await call, (await probe.seen('again', 2)).pid);
    await replaced(pid);
  });

  it('is drained and replaced after three failed health checks', async () => {
    const call = cluster.call('/hold', { flag: 'sick' });
    const { pid } = await probe.seen('sick');
    const load = new Load(cluster);
    probe.raise(`sick-${pid}`);
    await eventually(async () => /checkHealth\(\) threw: the device is gone/.test(await message()));
    probe.raise('sick');
    assert.equal(await call, pid);
    await replaced(pid);
    await load.finish();
    assert.equal(await restarts('unhealthy'), 1);
  });

  it('is restarted with back-off, and the cause in status, until it can start', async () => {
    probe.raise('no-start');
    await kill((await cluster.replicas('Front'))[0]!.pid);
    await eventually(async () => {
      const { status, message, replicas } = await cluster.deployment('Front');
      assert.equal(status, 'UNHEALTHY');
      assert.match(message, /Backing off.*the weights are missing/s);
      assert.deepEqual(replicas.map(({ state }) => state).sort(), ['PENDING', 'RUNNING']);
    });
    await cluster.call('/who');
    probe.lower('no-start');
    await cluster.settled('Front', 2);
    assert.equal((await cluster.deployment('Front')).status, 'HEALTHY');
  });

  it('lowers no total when it is killed while another is frozen', async () => {
    const load = new Load(cluster);
    await eventually(() => new Set(pidsOf(load.replies)).size === 2);
    await load.finish();
    const totals = async () =>
      (await cluster.metrics()).samples.filter(
        ({ name, labels }) => /_(total|count|bucket)$/.test(name) && !labels.replica,
      );
    const before = await totals();
    assert.ok(before.some(({ name }) => name === 'troupe_deployment_requests_total'));
    const [killed, frozen] = pidsOf(await cluster.replicas('Front'));
    await whileFrozen([frozen!], async () => {
      await kill(killed!);
      await eventually(async () => !pidsOf(await cluster.replicas('Front')).includes(killed!));
      const after = await cluster.metrics();
      for (const { name, labels, value } of before) {
        assert.ok(after.value(name, labels)! >= value, `${name} ${JSON.stringify(labels)} fell`);
      }
    });
  });
});
