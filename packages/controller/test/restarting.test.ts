import assert from 'node:assert/strict';
import { createLogger } from '@troupe/shared/log/logger';
import { restarted, withRelease } from '../src/desired/changes.js';
import { Conclusions } from '../src/desired/conclusions.js';
import { Operations } from '../src/desired/operations.js';
import { Records } from '../src/desired/records.js';
import { EventLog } from '../src/observe/event-log.js';
import { release, SimulatedCluster } from './simulated-cluster.js';

const chain = { Api: {}, Model: {} };

function restart(cluster: SimulatedCluster, deployment?: string, id = 'a', check?: () => void) {
  cluster.record = restarted(cluster.record, deployment, id);
  cluster.settle(check);
  return cluster.steps;
}

function serving(...stamps: string[]) {
  const cluster = new SimulatedCluster();
  for (const stamp of stamps) cluster.deploy(release(stamp, chain));
  return cluster;
}

describe('restarting', () => {
  it('starts before it stops, stops callers first, and leaves the release and its history', () => {
    const cluster = serving('v1', 'v2');
    const ids = () => [cluster.record.current!, ...cluster.record.history].map(({ id }) => id);
    const before = ids();
    const steps = restart(cluster, undefined, 'a', () => {
      assert.equal(cluster.routing.ingress(false)!.route.replicas.length, 1);
      for (const { order } of cluster.running('Api')) {
        assert.equal(
          cluster.routing.forBuild(order.build.id, 'Model', order.spec).replicas.length,
          1,
        );
      }
    });
    assert.deepEqual(steps, ['start Model v2', 'start Api v2', 'stop Api v2', 'stop Model v2']);
    assert.deepEqual(ids(), before);
  });

  it('replaces only the deployment that is named, and once for each id', () => {
    const cluster = serving('v1');
    assert.deepEqual(restart(cluster, 'Model', 'a'), ['start Model v1', 'stop Model v1']);
    assert.deepEqual(restart(cluster, 'Model', 'a'), []);
    assert.deepEqual(restart(cluster, 'Api', 'b'), ['start Api v1', 'stop Api v1']);
    assert.throws(() => restart(cluster, 'Modle'), /Did you mean "Model"/);
  });

  it('does not wait for another deployment that cannot run', () => {
    const cluster = new SimulatedCluster({ a: {}, b: { gpu: 1 } });
    cluster.deploy(release('v1', { Api: {}, Model: { resources: { gpu: 1 } } }));
    cluster.fleet.leave('b', true);
    assert.deepEqual(restart(cluster, 'Api'), ['start Api v1', 'stop Api v1']);
  });

  it('is neither undone nor repeated by a deploy that changes only settings', () => {
    const cluster = serving('v1');
    cluster.record = restarted(cluster.record, 'Model', 'a');
    cluster.deploy(release('v1', chain));
    assert.deepEqual(cluster.steps, ['start Model v1', 'stop Model v1']);
    cluster.deploy(release('v1', { Api: {}, Model: { userConfig: 1 } }));
    assert.deepEqual(cluster.steps, []);
  });

  it('joins a rollout that is under way', () => {
    const cluster = serving('v1');
    cluster.record = withRelease(cluster.record, release('v2', chain));
    const steps = restart(cluster);
    assert.deepEqual(steps, ['start Model v2', 'start Api v2', 'stop Api v1', 'stop Model v1']);
  });

  it('goes one at a time where there is no room', () => {
    const cluster = new SimulatedCluster({ a: { gpu: 2 } });
    cluster.deploy(release('v1', { Model: { replicas: 2, resources: { gpu: 1 } } }));
    const steps = restart(cluster, 'Model', 'a', () => {
      assert.ok(cluster.routing.ingress(false)!.route.replicas.length >= 1);
    });
    assert.deepEqual(steps, new Array(2).fill(['stop Model v1', 'start Model v1']).flat());
  });

  it('is not promoted by a verdict on the replicas that it replaces', async () => {
    const log = createLogger('error', () => {});
    const records = new Records(undefined, () => {});
    const { fleet } = new SimulatedCluster();
    const [store, members, jobs]: any[] = [undefined, { all: [] }];
    const events = new EventLog(log);
    const operations = new Operations(records, undefined, store, fleet, members, events);
    const conclusions = new Conclusions(records, undefined, fleet, events, jobs, log);
    const { release: id } = await operations.deploy('app', release('v1', chain));

    const restarting = operations.restart('app', undefined, 'a');
    conclusions.conclude({ type: 'promote', application: 'app', release: id });
    await restarting;
    const { current, next } = await records.change('app', (record) => record);
    assert.deepEqual([current, next?.id], [undefined, id]);
  });
});
