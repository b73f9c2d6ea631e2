import assert from 'node:assert/strict';
import { type Cluster, eventually, onBothTransports, startCluster } from '../support/index.js';
import { Load, Probe, pidsOf } from './probe.js';

onBothTransports('a change under load', function (transport) {
  this.timeout(120_000);
  let cluster: Cluster;
  let probe: Probe;

  before(async () => {
    cluster = await startCluster({ transport, args: ['--resources', 'gpu=1'] });
    probe = new Probe();
  });
  after(() => cluster.close());

  const lives = (since: number) =>
    probe
      .events('ready', 'gone')
      .slice(since)
      .map(({ name, version }) => `${version} ${name}`);

  it('starts a good release before it stops the old, and keeps it when the next is bad', async () => {
    await probe.deploy(cluster, { version: 'old', back: {} });
    const load = new Load(cluster);
    const since = lives(0).length;
    await probe.deploy(cluster, { version: 'good', back: {} });
    assert.deepEqual(lives(since), ['good ready', 'good ready', 'old gone', 'old gone']);
    const good = pidsOf(await cluster.replicas('Front'));

    const bad = await cluster.cli(['deploy', probe.configure({ version: 'broken', back: {} })]);
    assert.equal(bad.code, 1);
    assert.match(bad.output, /the weights are missing/);
    const [application] = (await cluster.status()).applications;
    assert.equal(application?.status, 'DEPLOY_FAILED');
    assert.match(application.message, /still serving.*the weights are missing/s);
    await load.finish();
    assert.deepEqual(pidsOf(await cluster.replicas('Front')), good);
    assert.equal(load.replies.at(-1)?.version, 'good');
    assert.ok(load.replies.every(({ version, back }) => version === back?.version));
  });

  it('restarts nothing for a new userConfig or count', async () => {
    await probe.deploy(cluster, { front: { userConfig: 1 } });
    const { pid } = await cluster.call('/who');
    const load = new Load(cluster);
    await probe.deploy(cluster, { front: { userConfig: 2 } });
    assert.deepEqual(await cluster.call('/who'), { pid, version: 'one', config: 2 });
    await probe.deploy(cluster, { front: { userConfig: 2, replicas: 2 } });
    assert.ok(pidsOf(await cluster.settled('Front', 2)).includes(pid));
    await load.finish();
  });

  it('keeps a count set by scale through a redeploy and a restart, until the file changes it', async () => {
    const front = { userConfig: 2, replicas: 2 };
    await probe.deploy(cluster, { front });
    await cluster.command(['scale', 'Front', '1']);
    await probe.deploy(cluster, { front: { ...front, userConfig: 3 } });
    await cluster.settled('Front', 1);
    await cluster.main.restart();
    await cluster.settled('Front', 1);
    assert.equal((await cluster.deployment('Front')).targetReplicas, 1);
    await cluster.command(['deploy', probe.configure({ front: { ...front, replicas: 0 } })]);
    await cluster.settled('Front', 0);
  });

  it('replaces replicas one at a time, in place, where resources leave no room', async () => {
    const front = { replicas: 2, resources: { gpu: 0.5 } };
    await probe.deploy(cluster, { version: 'old', front });
    const load = new Load(cluster);
    const since = lives(0).length;
    await probe.deploy(cluster, { version: 'new', front });
    await eventually(() => load.replies.at(-1)?.version === 'new');
    await load.finish();
    assert.deepEqual(lives(since), ['old gone', 'new ready', 'old gone', 'new ready']);
  });
});
