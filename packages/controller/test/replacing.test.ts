import assert from 'node:assert/strict';
import fc from 'fast-check';
import { isRunning, isStarting, isStopping } from '../src/decide/world.js';
import { promoting, withCanary } from '../src/desired/canaries.js';
import { withRelease } from '../src/desired/changes.js';
import { release, SimulatedCluster } from './simulated-cluster.js';

const MIB = 2 ** 20;
const GPU = { resources: { gpu: 1 } };

const nodesOf = (cluster: SimulatedCluster, deployment = 'Model') =>
  cluster
    .running(deployment)
    .map(({ agentId }) => agentId)
    .sort()
    .join('');
const replacements = (cluster: SimulatedCluster) =>
  cluster.events.events.filter(({ kind }) => kind === 'replace').map(({ message }) => message);

/** Runs until a whole `settle` passes with no step, and gives the steps up to then. */
function comeToRest(cluster: SimulatedCluster, check?: () => void): string[] {
  const steps: string[] = [];
  do {
    cluster.settle(check);
    steps.push(...cluster.steps);
    assert.ok(steps.length < 200, 'it never comes to rest');
  } while (cluster.steps.length > 0);
  return steps;
}

/** A check that does `action` once, in the first round in which some replica fits `when`. */
function onceWhen(cluster: SimulatedCluster, when: typeof isStarting, action: () => void) {
  const check = (): void => {
    if (check.wasDone || !cluster.replicas.some(when)) return;
    check.wasDone = true;
    action();
  };
  check.wasDone = false;
  return check;
}

const STAGES = { starts: isStarting, stops: isStopping };

function crowded(options: object, resources = {}): SimulatedCluster {
  const cluster = new SimulatedCluster({ a: resources });
  cluster.deploy(release('v1', { Model: options }));
  return cluster;
}

describe('placement that heals', () => {
  it('spreads any cluster out, one at a time, starting first, and then stays still', () => {
    const nodes = fc.array(fc.integer({ min: 0, max: 4 }), { minLength: 1, maxLength: 4 });
    const counts = fc.array(fc.integer({ min: 1, max: 6 }), { minLength: 1, maxLength: 3 });
    const shares = fc.constantFrom(0.5, 1, 2);
    const property = fc.property(nodes, counts, shares, (joining, counts, gpu) => {
      const cluster = new SimulatedCluster({ first: { gpu: 12 } });
      const chain = counts.map((replicas, at) => {
        return [`D${at}`, { replicas, ...(at === 0 && { resources: { gpu } }) }] as const;
      });
      cluster.deploy(release('v1', Object.fromEntries(chain)));
      for (const [at, gpus] of joining.entries()) cluster.join(`n${at}`, { gpu: gpus });
      const gpusOf = (id: string) => cluster.fleet.agents.get(id)!.resources.gpu!;
      const on = (id: string, name: string) =>
        cluster.running(name).filter(({ agentId }) => agentId === id).length;

      const steps = comeToRest(cluster, () => {
        assert.ok(cluster.replicas.filter(isStarting).length <= 1);
        for (const [name, { replicas }] of chain)
          assert.ok(cluster.running(name).length >= replicas);
        for (const id of cluster.fleet.agents.keys()) assert.ok(on(id, 'D0') * gpu <= gpusOf(id));
      });

      const ids = [...cluster.fleet.agents.keys()];
      for (const [name, { replicas }] of chain) {
        assert.equal(cluster.running(name).length, replicas);
        const most = Math.max(...ids.map((id) => on(id, name)));
        const withRoom = ids.filter(
          (id) => name !== 'D0' || (on(id, name) + 1) * gpu <= gpusOf(id),
        );
        for (const id of withRoom) assert.ok(most - on(id, name) <= 1, `${name} on ${id}`);
      }
      assert.ok(steps.length / 2 <= cluster.replicas.length, 'some replica was moved in vain');
    });
    fc.assert(property, { seed: 18, numRuns: 60 });
  });

  it('waits for a node to prove steady, pauses between moves, and says why', () => {
    const cluster = crowded({ replicas: 4 });
    cluster.join('b');
    const joinedAt = cluster.now;
    comeToRest(cluster);
    const [first, second] = cluster.fleet.onAgent('b').map(({ orderedAt }) => orderedAt);
    assert.equal(nodesOf(cluster), 'aabb');
    assert.ok(first! - joinedAt >= 15_000 && second! - first! >= 5000);
    assert.match(replacements(cluster)[0]!, /^Replacing Model-\w+\. Node a is more crowded than b/);
  });

  it('spreads deployments of one replica, but moves no replica that is alone', () => {
    const two = new SimulatedCluster();
    two.deploy(release('v1', { Front: {}, Model: {} }));
    const one = crowded({});
    for (const cluster of [one, two]) cluster.join('b');
    assert.deepEqual(comeToRest(one), []);
    assert.equal(comeToRest(two).length, 2);
    assert.notEqual(nodesOf(two, 'Front'), nodesOf(two));
  });

  it('moves nothing during a canary or while a node drains', () => {
    const cluster = crowded({ replicas: 2 });
    const serving = cluster.record;
    const canary = { release: release('v2', { Model: { replicas: 2 } }), percent: 10, steps: [10] };
    cluster.record = { ...serving, canary } as never;
    cluster.settle();
    cluster.join('b');
    assert.deepEqual(comeToRest(cluster), []);
    cluster.join('c');
    cluster.draining.add('c');
    cluster.record = serving;
    assert.deepEqual(comeToRest(cluster), ['stop Model v2']);
    cluster.fleet.leave('c', false);
    comeToRest(cluster);
    assert.equal(nodesOf(cluster), 'ab');
  });

  it('ends a move that a canary interrupts, and goes on after its promotion', () => {
    const options = { replicas: 4, ...GPU };
    const cluster = crowded(options, { gpu: 4 });
    const canary = release('v2', { Model: options });
    const nodesOfRelease = (id = cluster.record.current?.id) =>
      cluster.replicas.flatMap(({ order, agentId }) => (order.release === id ? agentId : []));
    cluster.join('b', { gpu: 1 });
    const interrupt = onceWhen(cluster, isStarting, () => {
      cluster.record = withCanary(cluster.record, canary, { shares: [10] });
    });
    const steps = comeToRest(cluster, interrupt);
    // The move holds the only free GPU, so the canary has the one that it gives back.
    assert.deepEqual(steps, ['start Model v1', 'stop Model v1', 'start Model v2']);
    assert.deepEqual([cluster.record.canary?.percent, nodesOfRelease(canary.id)], [10, ['a']]);

    cluster.join('c', { gpu: 4 });
    assert.deepEqual(comeToRest(cluster), []);
    cluster.record = promoting(cluster.record);
    comeToRest(cluster, () => assert.ok(cluster.running('Model').length >= 4));
    assert.equal(cluster.record.current?.id, canary.id);
    assert.match(nodesOfRelease().sort().join(''), /^(aabc|abcc)$/);
  });

  for (const [stage, when] of Object.entries(STAGES)) {
    it(`heals, never short of a replica, if the leader changes as a move ${stage} one`, () => {
      const cluster = crowded({ replicas: 4 });
      cluster.join('b');
      const failOver = onceWhen(cluster, when, () => cluster.changeLeader());
      comeToRest(cluster, () => {
        failOver();
        assert.ok(cluster.running('Model').length >= 4);
      });
      assert.ok(failOver.wasDone);
      assert.deepEqual([nodesOf(cluster), cluster.replicas.length], ['aabb', 4]);
    });
  }

  it('keeps replicas where they work when they cannot start on the new node', () => {
    const cluster = crowded({ replicas: 2 });
    cluster.join('b');
    cluster.broken.add('b');
    assert.deepEqual(comeToRest(cluster), ['start Model v1', 'start Model v1']);
    assert.equal(nodesOf(cluster), 'aa');
  });

  for (const [change, count] of [
    ['a rollout', 2],
    ['a smaller count', 1],
  ] as const) {
    it(`leaves no stray replica when ${change} comes during a move`, () => {
      const cluster = crowded({ replicas: 2 });
      const next = release(count === 2 ? 'v2' : 'v1', { Model: { replicas: count } });
      cluster.join('b');
      let isMoving = false;
      comeToRest(cluster, () => {
        assert.ok(cluster.replicas.filter(isRunning).length >= count);
        if (isMoving || !cluster.replicas.some(isStarting)) return;
        isMoving = true;
        cluster.record = withRelease(cluster.record, next);
      });
      assert.deepEqual(
        cluster.replicas.map(({ order }) => order.release),
        Array(count).fill(next.id),
      );
    });
  }
});

describe('maxMemoryBytes', () => {
  const limited = { replicas: 2, maxMemoryBytes: 100 * MIB };
  const grow = (cluster: SimulatedCluster) => {
    const usage = { memoryBytes: 150 * MIB, cpuSeconds: 0, eventLoopDelaySeconds: 0 };
    for (const { report } of cluster.replicas) report.usage = usage;
  };
  const [START, STOP] = ['start Model v1', 'stop Model v1'];

  it('replaces one replica at a time, starting first, and counts each', async () => {
    const cluster = crowded(limited);
    grow(cluster);
    const steps = comeToRest(cluster, () => assert.ok(cluster.running('Model').length >= 2));
    assert.deepEqual(steps, [START, STOP, START, STOP]);
    const [restarts] = await cluster.fleet.recorder.read();
    assert.deepEqual([restarts?.labels.reason, restarts?.values], ['memory', [2]]);
    assert.match(replacements(cluster)[0]!, /uses 150.0 MiB.*maxMemoryBytes of 100.0 MiB/);
  });

  it('stops first where there is no room for both', () => {
    const cluster = crowded({ ...limited, ...GPU }, { gpu: 2 });
    grow(cluster);
    const steps = comeToRest(cluster, () => assert.ok(cluster.running('Model').length >= 1));
    assert.deepEqual(steps, [STOP, START, STOP, START]);
    assert.equal(replacements(cluster).filter((text) => /was replaced by/.test(text)).length, 2);
  });

  for (const [stage, when] of Object.entries(STAGES)) {
    it(`replaces them all if the leader changes as a replacement ${stage} one`, () => {
      const cluster = crowded(limited);
      grow(cluster);
      const failOver = onceWhen(cluster, when, () => cluster.changeLeader());
      comeToRest(cluster, () => {
        failOver();
        assert.ok(cluster.running('Model').length >= 2);
      });
      assert.ok(failOver.wasDone);
      assert.deepEqual(
        cluster.replicas.map(({ report }) => report.usage),
        [undefined, undefined],
      );
    });
  }

  it('replaces the replicas of both sides of a canary, which keeps its share', () => {
    const cluster = crowded(limited);
    cluster.record = withCanary(cluster.record, release('v2', { Model: limited }), {
      shares: [10],
    });
    cluster.settle();
    grow(cluster);
    const steps = comeToRest(cluster, () => {
      const { route, canary } = cluster.routing.ingress(false)!;
      assert.ok(route.replicas.length >= 2 && canary?.ready && canary.percent === 10);
    });
    assert.deepEqual(steps.toSorted(), [
      START,
      START,
      'start Model v2',
      STOP,
      STOP,
      'stop Model v2',
    ]);
  });

  it('keeps a replica serving while its successors cannot start', () => {
    const cluster = crowded(limited);
    grow(cluster);
    cluster.broken.add('a');
    cluster.settle();
    assert.deepEqual(new Set(cluster.steps), new Set([START]));
    assert.ok(cluster.steps.length < 10);
  });
});

describe('a replica that is lost', () => {
  it('has an event that names its replacement, through starts that fail', () => {
    const cluster = crowded({});
    const [{ order }] = cluster.replicas as [(typeof cluster.replicas)[0]];
    cluster.fleet.leave('a', true);
    cluster.join('b');
    cluster.broken.add('b');
    cluster.settle();
    cluster.broken.clear();
    comeToRest(cluster);
    const { id } = cluster.replicas[0]!.order;
    assert.deepEqual(replacements(cluster), [`${order.id} was replaced by ${id} on node b`]);
  });
});
