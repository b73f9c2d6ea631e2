import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually, onBothTransports, startCluster } from '../support/index.js';
import { Load, Probe, pidsOf } from './probe.js';

onBothTransports('autoscaling', function (transport) {
  this.timeout(120_000);

  it('settles under a constant load, with a delay shorter than the window', async () => {
    const probe = new Probe();
    const windowMs = 3000;
    const autoscaling = {
      maxReplicas: 4,
      targetOngoingRequests: 4,
      windowMs,
      downscaleDelayMs: 500,
    };
    const cluster = await startCluster({
      transport,
      app: probe.configure({ front: { autoscaling } }),
    });
    const calls = Array.from({ length: 6 }, () => cluster.call('/hold', { flag: 'load' }));
    const settled = pidsOf(await cluster.settled('Front', 2));
    // That nothing happens can only be seen by waiting.
    await sleep(1.5 * windowMs);
    const { targetReplicas, replicas, message } = await cluster.deployment('Front');
    assert.deepEqual([targetReplicas, pidsOf(replicas)], [2, settled]);
    assert.match(message, /Demand is 6 over 3 s, at 4 a replica/);
    probe.raise('load');
    await Promise.all(calls);
  });

  it('wakes from zero and reaches its maximum, and again after a controller restart', async () => {
    const probe = new Probe();
    const cluster = await startCluster({ transport });
    const bounds = { minReplicas: 0, maxReplicas: 4, targetOngoingRequests: 1 };
    const autoscaling = { ...bounds, windowMs: 1000, downscaleDelayMs: 500 };
    await probe.deploy(cluster, { front: { autoscaling, maxOngoingRequests: 1 } });
    const burst = async () => {
      await eventually(async () => (await cluster.fetch('/-/healthz')).ok);
      await cluster.settled('Front', 0);
      const load = new Load(cluster, 20);
      await cluster.settled('Front', 4);
      assert.match((await cluster.deployment('Front')).message, /The maximum is 4/);
      await load.finish();
    };
    await burst();
    await cluster.main.restart('SIGKILL');
    await burst();
  });
});
