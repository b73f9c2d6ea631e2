import assert from 'node:assert/strict';
import {
  type Cluster,
  emptyCluster,
  eventually,
  isAlive,
  type TroupeProcess,
} from '../support/index.js';
import { whileFrozen } from './observe.js';
import { Load, Probe, pidsOf } from './probe.js';

describe('several nodes', function () {
  this.timeout(120_000);
  let cluster: Cluster;
  let probe: Probe;
  let agentB: TroupeProcess;

  before(async () => {
    cluster = await emptyCluster({ transport: 'nats' });
    probe = new Probe();
    await cluster.controller({ args: ['--node-timeout-ms', '4000'] });
    [agentB] = await Promise.all([
      cluster.agent('b', { args: ['--resources', 'gpu=2'], env: { CUDA_VISIBLE_DEVICES: '4,5' } }),
      cluster.agent('a'),
      cluster.proxy(),
    ]);
  });
  after(() => cluster.close());

  const nodesOf = async (count: number) =>
    (await cluster.settled('Front', count)).map(({ node }) => node).sort();
  const movedToA = () => eventually(async () => assert.deepEqual(await nodesOf(2), ['a', 'a']));

  /** Deploys one replica to each node, and returns the process id of b's. */
  async function spread(version: string): Promise<number> {
    await eventually(async () => (await cluster.status()).nodes.length === 2);
    await probe.deploy(cluster, { version, front: { replicas: 2 } });
    assert.deepEqual(await nodesOf(2), ['a', 'b']);
    return (await cluster.replicas('Front')).find(({ node }) => node === 'b')!.pid;
  }

  it('share out fractions of GPUs, and say why a replica that does not fit is PENDING', async () => {
    await probe.deploy(cluster, { front: { replicas: 2, resources: { gpu: 0.6 } } });
    assert.deepEqual(await nodesOf(2), ['b', 'b']);
    assert.deepEqual(
      probe
        .events('ready')
        .map(({ gpus }) => gpus)
        .sort(),
      ['4', '5'],
    );

    await cluster.command(['scale', 'Front', '3', '--no-wait']);
    const { replicas } = await cluster.deployment('Front');
    assert.match(replicas.find(({ state }) => state === 'PENDING')!.message, /No node has gpu=0.6/);
    const third = await cluster.agent('c', { args: ['--resources', 'gpu=1'] });
    assert.deepEqual(await nodesOf(3), ['b', 'b', 'c']);
    await cluster.command(['scale', 'Front', '2', '--no-wait']);
    assert.equal((await third.stop()).code, 0);
  });

  it('move the replicas of a lost node, which stops them when it returns', async () => {
    const stranded = await spread('lost');
    const load = new Load(cluster);
    const moved = await whileFrozen([agentB.pid], async () => {
      await movedToA();
      assert.ok(isAlive(stranded));
      return pidsOf(await cluster.replicas('Front'));
    });
    await eventually(() => !isAlive(stranded));
    assert.deepEqual(pidsOf(await cluster.settled('Front', 2)), moved);
    await load.finish();
  });

  it('take over from an agent that gets SIGTERM, before it stops anything', async () => {
    const leaving = await spread('leaving');
    const load = new Load(cluster);
    assert.equal((await agentB.stop()).code, 0);
    await movedToA();
    await load.finish();
    const [ready, gone] = probe.events('ready', 'gone').slice(-2);
    assert.deepEqual([ready?.name, gone?.name, gone?.pid], ['ready', 'gone', leaving]);
    assert.deepEqual(
      (await cluster.status()).nodes.map(({ name }) => name),
      ['a'],
    );
  });
});
