import assert from 'node:assert/strict';
import { Capacity } from '../src/decide/placement.js';
import { clusterStatus } from '../src/observe/cluster-status.js';
import { release, SimulatedCluster } from './simulated-cluster.js';

describe('what status explains', () => {
  it('lists a deployment whose replica got stuck as a problem, until another serves', () => {
    const cluster = new SimulatedCluster();
    cluster.deploy(release('v1', { Model: {} }));
    const { report } = cluster.replicas[0]!;
    const stuck = {
      state: 'EXITED',
      exitReason: 'stuck',
      message: 'A batch hangs.\nat x',
    } as const;
    cluster.fleet.observe('a', [{ ...report, ...stuck }], false, 30_000);
    const seen = new Set<string>();
    cluster.settle(() => {
      const { record, world, waits } = cluster;
      seen.add(JSON.stringify(clusterStatus({ records: [record], world, waits }, [], []).problems));
    });
    const message = `Last failure: ${report.id} failed: A batch hangs.`;
    assert.deepEqual([...seen], [JSON.stringify([{ source: 'app/Model', message }]), '[]']);
  });

  it('names the draining replica that holds the room which another waits for', () => {
    const cluster = new SimulatedCluster({ a: { gpu: 1 } });
    cluster.deploy(release('v1', { Model: { resources: { gpu: 1 } } }));
    const { id } = cluster.replicas[0]!.order;
    cluster.fleet.apply({ type: 'stop', replica: id, reason: 'Replaced' }, 0);
    const capacity = new Capacity(cluster.fleet.agents.values(), cluster.replicas);
    assert.equal(
      capacity.explainNoRoom({ gpu: 1 }),
      `No node has gpu=1 free. ${id} holds its share until it has drained.`,
    );
  });
});
