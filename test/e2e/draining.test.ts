import assert from 'node:assert/strict';
import { logged, longWork } from '../apps/agent/long-work-project.js';
import { eventually, expectError, Gate, onBothTransports, startCluster } from '../support/index.js';

// Drains that last longer than 20 s are in test/patient.
onBothTransports('a drain with gracefulShutdownTimeoutMs', (transport) => {
  it('cuts work short at the limit, which the client, the log and the metrics show', async () => {
    const app = longWork({ gracefulShutdownTimeoutMs: 200 });
    const cluster = await startCluster({ transport, app });
    const stream = await cluster.post('/stream', { seconds: 600 });
    const call = cluster.post('/call', { ms: 600_000 });
    await logged(cluster, /^waiting$/);

    await Promise.all([
      cluster.command(['scale', 'Front', '0']),
      expectError(call, 502),
      assert.rejects(stream.text()),
    ]);
    for (const method of ['call', 'stream']) {
      await logged(cluster, RegExp(`Front.${method} was cut short: .*gracefulShutdownTimeoutMs`));
      await eventually(async () => {
        const labels = { deployment: 'Front', method };
        assert.equal((await cluster.metrics()).value('troupe_deployment_errors_total', labels), 1);
      });
    }
  });
});

describe('a draining replica', () => {
  it('gets the results of its own detached calls before it tears down', async () => {
    const cluster = await startCluster({ app: longWork() });
    const gate = new Gate();
    await cluster.call('/detach', { gate: gate.path });
    await logged(cluster, /^waiting$/);

    const scaled = cluster.command(['scale', 'Front', '0']);
    await eventually(async () => (await cluster.replicas('Front')).length === 0);
    // A report later, the replica has long had its order to drain.
    const cpuSeconds = async () =>
      (await cluster.metrics()).value('troupe_replica_cpu_seconds_total', { deployment: 'Front' });
    const before = await cpuSeconds();
    await eventually(async () => (await cpuSeconds()) !== before);
    gate.open();

    await Promise.all([scaled, logged(cluster, /^teardown$/)]);
    const messages = cluster.logs.map(({ message }) => message);
    assert.deepEqual(
      messages.filter((message) => ['passed', 'teardown'].includes(message)),
      ['passed', 'teardown'],
    );
  });
});
