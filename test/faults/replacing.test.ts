import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import type { ClusterEvent } from '@troupe/protocol/control/status';
import {
  type Cluster,
  emptyCluster,
  eventually,
  fixture,
  isAlive,
  onBothTransports,
  PYTHON,
  startCluster,
  temporaryProject,
} from '../support/index.js';
import { Load, Probe } from './probe.js';

const MIB = 2 ** 20;

function announced(cluster: Cluster, text: string): Promise<boolean> {
  return eventually(async () => {
    const { events } = (await (await cluster.admin('/api/events')).json()) as {
      events: ClusterEvent[];
    };
    return events.some(({ message }) => message.includes(text));
  });
}

onBothTransports('replacing a replica', (transport) => {
  it('happens over maxMemoryBytes with no failed request, and after a kill, with events', async () => {
    const cluster = await startCluster({ transport });
    const project = temporaryProject({ 'app.mjs': readFileSync(fixture('hoarder.mjs'), 'utf8') });
    const deploy = (maxMemoryBytes: number) => {
      const deployments = [{ name: 'Hoarder', maxMemoryBytes }];
      const applications = [{ module: './app.mjs', deployments }];
      project.write({ 'troupe.yaml': JSON.stringify({ applications }) });
      return cluster.cli(['deploy', project.path('troupe.yaml')]);
    };
    const successorOf = ({ id }: { id: string }) =>
      eventually(async () => {
        const [next] = await cluster.settled('Hoarder', 1);
        return next!.id !== id && next!;
      });
    assert.equal((await deploy(250 * MIB)).code, 0);
    const [first] = await cluster.settled('Hoarder', 1);
    const load = new Load(cluster, 1);

    await cluster.call('/keep', 250);
    const second = await successorOf(first!);
    await announced(cluster, `${first!.id} was replaced by ${second.id}`);
    const restarts = (await cluster.metrics()).value('troupe_replica_restarts_total', {
      reason: 'memory',
    });
    assert.equal(restarts, 1);

    const tooLow = await deploy(16 * MIB);
    assert.equal(tooLow.code, 1);
    assert.match(tooLow.output, /before its first request.*maxMemoryBytes of 16.0 MiB/);
    await load.finish();

    process.kill(second.pid, 'SIGKILL');
    await announced(cluster, `${second.id} was replaced by ${(await successorOf(second)).id}`);
  });
});

describe('a replica with a Python process', () => {
  it("is held to maxMemoryBytes with that process's memory, at its start and later", async () => {
    const cluster = await startCluster({ env: { TROUPE_PYTHON: PYTHON } });
    const project = temporaryProject({
      'app.mjs': readFileSync(fixture('python/hoarder.mjs'), 'utf8'),
      'model.py': readFileSync(fixture('python/model.py'), 'utf8'),
    });
    const deploy = (megabytes: number) => {
      const applications = [{ module: './app.mjs', args: { megabytes } }];
      project.write({ 'troupe.yaml': JSON.stringify({ applications }) });
      return cluster.cli(['deploy', project.path('troupe.yaml')]);
    };
    assert.equal((await deploy(0)).code, 0);
    const [first] = await cluster.settled('Hoarder', 1);
    const { pid } = await cluster.call('/who');
    const load = new Load(cluster, 1);

    await cluster.call('/keep', 250);
    await announced(cluster, `${first!.id} was replaced by`);
    await eventually(() => !isAlive(pid));
    const metrics = await cluster.metrics();
    assert.equal(metrics.value('troupe_replica_restarts_total', { reason: 'memory' }), 1);

    const tooLarge = await deploy(250);
    assert.equal(tooLarge.code, 1);
    assert.match(tooLarge.output, /before its first request.*maxMemoryBytes of 250.0 MiB/);
    await load.finish();
  });
});

describe('a node that joins', function () {
  this.timeout(120_000);

  it('takes its share of crowded replicas, with no failed request', async () => {
    const cluster = await emptyCluster({ transport: 'nats' });
    await cluster.controller();
    await Promise.all([cluster.agent('a'), cluster.proxy()]);
    await new Probe().deploy(cluster, { front: { replicas: 2 } });
    await cluster.agent('b');
    const load = new Load(cluster, 1);
    let fewest = 2;
    const hasSpread = async () => {
      const { replicas, status } = await cluster.deployment('Front');
      const running = replicas.filter(({ state }) => state === 'RUNNING');
      fewest = Math.min(fewest, running.length);
      return status === 'HEALTHY' && new Set(running.map(({ node }) => node)).size === 2;
    };
    await eventually(hasSpread, { timeoutMs: 90_000 });
    await load.finish();
    assert.equal(fewest, 2);
    await announced(cluster, 'Node a is more crowded than b');
  });
});
