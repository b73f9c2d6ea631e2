import assert from 'node:assert/strict';
import { scaled } from '../src/desired/changes.js';
import { release, SimulatedCluster } from './simulated-cluster.js';

const gpu = (amount: number, replicas: number) => ({ replicas, resources: { gpu: amount } });
const routed = (cluster: SimulatedCluster) => cluster.routing.ingress(false)!.route.replicas;

describe('placing replicas', () => {
  it('spreads them over nodes, and keeps them spread when it scales down', () => {
    const cluster = new SimulatedCluster({ a: {}, b: {}, c: {} });
    const nodes = () =>
      cluster.replicas
        .map(({ agentId }) => agentId)
        .sort()
        .join('');
    cluster.deploy(release('v1', { Model: { replicas: 6 } }));
    assert.equal(nodes(), 'aabbcc');
    cluster.record = scaled(cluster.record, 'Model', { replicas: 3 });
    cluster.settle();
    assert.equal(nodes(), 'abc');
  });

  it('packs fractions onto one GPU, and never adds up the halves of two', () => {
    const cluster = new SimulatedCluster({ a: { gpu: 2 } });
    cluster.deploy(release('v1', { Model: gpu(0.6, 3) }));
    assert.deepEqual(
      cluster.replicas.map(({ order }) => order.gpus),
      [[0], [1]],
    );
    assert.match(cluster.waits[0].reason, /gpu=0.6/);

    const tenths = new SimulatedCluster({ a: { gpu: 2 } });
    tenths.deploy(release('v1', { Model: gpu(0.1, 10) }));
    assert.deepEqual(
      tenths.replicas.flatMap(({ order }) => order.gpus),
      new Array(10).fill(0),
    );
  });

  it('moves replicas off a draining node before it stops them', () => {
    const cluster = new SimulatedCluster({ a: {}, b: {} });
    cluster.deploy(release('v1', { Model: { replicas: 2 } }));
    cluster.draining.add('a');
    cluster.settle(() => assert.ok(routed(cluster).length >= 2));
    assert.deepEqual(
      cluster.replicas.map(({ agentId }) => agentId),
      ['b', 'b'],
    );
  });

  it('drains the last node callers first', () => {
    const cluster = new SimulatedCluster();
    cluster.deploy(release('v1', { Api: {}, Model: {} }));
    cluster.draining.add('a');
    cluster.settle();
    assert.deepEqual(cluster.steps, ['stop Api v1', 'stop Model v1']);
  });
});

describe('rolling out', () => {
  it('starts before it stops, stops callers first, and keeps calls within a release', () => {
    const cluster = new SimulatedCluster();
    cluster.deploy(release('v1', { Api: {}, Model: {} }));
    cluster.deploy(release('v2', { Api: {}, Model: {} }), () => {
      assert.equal(routed(cluster).length, 1);
      for (const { order } of cluster.running('Api')) {
        const [callee] = cluster.routing.forBuild(order.build.id, 'Model', order.spec).replicas;
        assert.equal(cluster.fleet.replicas.get(callee!)!.order.build.id, order.build.id);
      }
    });
    assert.deepEqual(cluster.steps, [
      'start Model v2',
      'start Api v2',
      'stop Api v1',
      'stop Model v1',
    ]);
  });

  it('leaves the old release serving when the new cannot start', () => {
    const cluster = new SimulatedCluster();
    cluster.deploy(release('v1', { Model: {} }));
    const before = routed(cluster);
    cluster.deploy(release('bad', { Model: {} }), () => assert.deepEqual(routed(cluster), before));
    assert.deepEqual(cluster.steps, new Array(3).fill('start Model bad'));
    assert.match(cluster.record.failed!.message, /no weights/);
  });

  it('restarts only what a change needs', () => {
    const cluster = new SimulatedCluster();
    cluster.deploy(release('v1', { Api: {}, Model: {} }));
    cluster.deploy(release('v1', { Api: { userConfig: 1, maxOngoingRequests: 2 }, Model: {} }));
    assert.deepEqual([cluster.steps, cluster.record.next], [[], undefined]);
    cluster.deploy(release('v1', { Api: {}, Model: { env: { A: '1' } } }));
    assert.deepEqual(cluster.steps, ['start Model v1', 'stop Model v1']);
  });

  it('goes one at a time in place where there is no room, serving throughout', () => {
    const cluster = new SimulatedCluster({ a: { gpu: 3 } });
    cluster.deploy(release('v1', { Model: gpu(1, 3) }));
    cluster.deploy(release('v2', { Model: gpu(1, 3) }), () =>
      assert.ok(routed(cluster).length >= 2),
    );
    assert.deepEqual(cluster.steps, new Array(3).fill(['stop Model v1', 'start Model v2']).flat());
  });

  it('frees as many old replicas as a larger new one needs', () => {
    const cluster = new SimulatedCluster({ a: { gpu: 1 } });
    cluster.deploy(release('v1', { Model: gpu(0.5, 2) }));
    cluster.deploy(release('v2', { Model: gpu(1, 1) }));
    assert.deepEqual(cluster.steps, ['stop Model v1', 'stop Model v1', 'start Model v2']);
  });

  it('gives the room back when a rollout in place fails', () => {
    const cluster = new SimulatedCluster({ a: { gpu: 2 } });
    cluster.deploy(release('v1', { Model: gpu(1, 2) }));
    cluster.deploy(release('bad', { Model: gpu(1, 2) }), () =>
      assert.ok(routed(cluster).length >= 1),
    );
    assert.equal(routed(cluster).length, 2);
  });

  it('stops nothing for a release that would not fit anyway', () => {
    const cluster = new SimulatedCluster({ a: { gpu: 1 } });
    cluster.deploy(release('v1', { Model: gpu(1, 1) }));
    cluster.deploy(release('v2', { Model: gpu(2, 1) }));
    assert.deepEqual([cluster.steps, cluster.waits.length], [[], 1]);
  });

  it('keeps a count set by scale until a release asks for another', () => {
    const cluster = new SimulatedCluster();
    cluster.deploy(release('v1', { Model: {} }));
    cluster.record = scaled(cluster.record, 'Model', { replicas: 3 });
    const counts = [1, 2, 1].map((replicas, at) => {
      cluster.deploy(release(`v${at + 2}`, { Model: { replicas } }));
      return routed(cluster).length;
    });
    assert.deepEqual(counts, [3, 2, 1]);
  });
});
