import assert from 'node:assert/strict';
import type { Release } from '@troupe/protocol/control/application';
import { addOutcome, type CanaryPlan, noEvidence, stepOf } from '@troupe/protocol/control/canary';
import type { DeploymentOptions } from '@troupe/protocol/control/options';
import { describeApplication } from '../src/decide/describe.js';
import { reconcile } from '../src/decide/reconcile.js';
import { promoting, withCanary, withShare } from '../src/desired/canaries.js';
import { removing, restarted, scaled, withRelease } from '../src/desired/changes.js';
import { fromSharedForm, toSharedForm } from '../src/desired/shared-form.js';
import { release, SimulatedCluster } from './simulated-cluster.js';

type Chain = Record<string, DeploymentOptions>;

const CHAIN: Chain = { Api: { replicas: 10 }, Model: { replicas: 2 } };
const AUTO: CanaryPlan = { shares: [10, 50], auto: { stepMs: 1000 } };

class CanaryCluster extends SimulatedCluster {
  static serving(chain = CHAIN, nodes?: Record<string, Record<string, number>>): CanaryCluster {
    const cluster = new CanaryCluster(nodes);
    cluster.deploy(release('v1', chain));
    return cluster;
  }

  start(canary: Release, plan: CanaryPlan = { shares: [10] }): this {
    return this.change(withCanary(this.record, canary, plan));
  }

  change(record: this['record'], check?: () => void): this {
    this.record = { ...record, version: record.version + 1 };
    this.settle(check);
    return this;
  }

  /** A proxy reports 200 requests on each side. */
  report(errors: number, step = stepOf(this.record.canary!)): void {
    const evidence = noEvidence();
    for (let at = 0; at < 200; at++) {
      addOutcome(evidence.serving, false, 5);
      addOutcome(evidence.canary, at < errors, 5);
    }
    this.canarySteps.hear('proxy', [{ application: 'app', step, ...evidence }]);
    this.settle();
  }

  get status() {
    return describeApplication(this.record, this.replicas, this.waits, this.world)!;
  }

  /** Such as `{ 'Api v1': 10 }`. */
  get census(): Record<string, number> {
    const census = {};
    for (const { spec, build } of this.replicas.map(({ order }) => order)) {
      const name = `${spec.name} ${(build.source as any).stamp}`;
      census[name] = (census[name] ?? 0) + 1;
    }
    return census;
  }
}

const SERVING = { 'Api v1': 10, 'Model v1': 2 };
const withOne = (): CanaryCluster => CanaryCluster.serving().start(release('v2', CHAIN));

describe('a canary', () => {
  it('has its share of the replicas, and at least one, beside all the serving ones', () => {
    const cluster = withOne();
    assert.deepEqual(cluster.census, { ...SERVING, 'Api v2': 1, 'Model v2': 1 });
    const { status, deployments } = cluster.status;
    const states = deployments.map((one) => `${one.status} ${one.targetReplicas}`);
    assert.deepEqual([status, ...states], ['CANARY', 'HEALTHY 11', 'HEALTHY 3']);
  });

  it('takes a larger share only when it has the replicas, and a smaller one at once', () => {
    const cluster = withOne();
    cluster.change(withShare(cluster.record, 55), () => {
      const { percent, route } = cluster.routing.ingress(false)!.canary!;
      assert.ok(percent === 10 || route.replicas.length === 6);
    });
    assert.equal(cluster.status.canary?.percent, 55);
    assert.equal(withShare(cluster.record, 5).canary?.percent, 5);
  });

  it('keeps its replicas through promotion, and a redeploy replaces none', () => {
    const settings = { ...CHAIN, Model: { replicas: 2, userConfig: 'new' } };
    const cluster = CanaryCluster.serving().start(release('v1', settings));
    const own = cluster.status.deployments.flatMap(({ replicas }) =>
      replicas.filter((one) => one.canary),
    );
    assert.equal(own.length, 2);
    cluster.change(promoting(cluster.record));
    assert.ok(own.every(({ id }) => cluster.fleet.replicas.has(id)));
    assert.deepEqual([cluster.status.status, cluster.census], ['RUNNING', SERVING]);
    for (const chain of [settings, CHAIN]) {
      cluster.deploy(release('v1', chain));
      assert.deepEqual(cluster.steps, []);
    }
    cluster.start(release('v1', settings));
    assert.deepEqual(cluster.steps, ['start Model v1', 'start Api v1']);
  });

  it('is rolled back in the middle of its promotion', () => {
    const cluster = CanaryCluster.serving().start(release('v1', { ...CHAIN, Model: {} }));
    const { current } = cluster.record;
    cluster.change(withRelease(promoting(cluster.record), current!));
    assert.deepEqual(cluster.steps, ['stop Api v1', 'stop Model v1']);
    assert.deepEqual(cluster.record.current, current);
  });

  it('ends at a deploy of another release, and is promoted by one of its own', () => {
    for (const stamp of ['v1', 'v2', 'v3']) {
      const cluster = withOne();
      cluster.deploy(release(stamp, CHAIN));
      assert.deepEqual(cluster.census, { [`Api ${stamp}`]: 10, [`Model ${stamp}`]: 2 });
      assert.deepEqual([cluster.status.status, cluster.record.canary], ['RUNNING', undefined]);
    }
  });

  it('gives way to another canary, and takes a new plan with the replicas that it has', () => {
    const cluster = withOne().start(release('v3', CHAIN));
    assert.deepEqual(cluster.census, { ...SERVING, 'Api v3': 1, 'Model v3': 1 });
    cluster.start(release('v3', CHAIN), { shares: [20] });
    assert.deepEqual(cluster.steps, ['start Api v3']);
  });

  it('follows a scale and the autoscaler, and never sleeps', () => {
    const cluster = withOne();
    cluster.change(scaled(cluster.record, 'Api', { replicas: 30 }));
    assert.deepEqual([cluster.census['Api v1'], cluster.census['Api v2']], [30, 3]);
    cluster.record = scaled(cluster.record, 'Api', { minReplicas: 0, maxReplicas: 40 });
    for (const [target, expected] of [
      [20, [20, 2]],
      [0, [undefined, 1]],
    ] as const) {
      cluster.autoscaled.set('app/Api', { target, reason: '' });
      cluster.settle();
      assert.deepEqual([cluster.census['Api v1'], cluster.census['Api v2']], expected);
    }
  });

  it('is deleted with its application', () => {
    const cluster = withOne();
    cluster.change(removing(cluster.record, false));
    assert.deepEqual([cluster.census, cluster.status.canary], [{}, undefined]);
  });

  it('fails if it cannot start, and is never routed', () => {
    const cluster = CanaryCluster.serving();
    cluster.change(withCanary(cluster.record, release('bad', CHAIN), AUTO), () =>
      assert.equal(cluster.routing.ingress(false)!.canary, undefined),
    );
    assert.deepEqual([cluster.status.status, cluster.census], ['DEPLOY_FAILED', SERVING]);
    assert.match(cluster.status.message, /still serving.*no weights/);
  });

  for (const ending of ['v1', 'v2']) {
    it(`has no draining ingress of another name taken for lost, when ${ending} wins`, () => {
      const releases = { v1: release('v1', { Api: {} }), v2: release('v2', { Gateway: {} }) };
      const cluster = CanaryCluster.serving({ Api: {} }).start(releases.v2);
      cluster.change(withRelease(cluster.record, releases[ending]), () => {
        const { replicas, unrouted } = cluster.routing.ingress(false)!.route;
        const alive = cluster.replicas.map(({ order }) => order.id);
        assert.deepEqual([...replicas, ...unrouted].sort(), alive.sort());
      });
      assert.equal(cluster.replicas.length, 1);
    });
  }

  it('has no replicas of an actor, nor of what only an actor calls', () => {
    const chain = { Api: {}, Cart: { actor: {} }, Prices: {} };
    const cluster = CanaryCluster.serving(chain).start(release('v2', chain));
    assert.deepEqual(cluster.steps, ['start Api v2']);

    const actor = { Cart: { actor: {} } };
    const keyed = CanaryCluster.serving(actor).start(release('v2', actor));
    assert.deepEqual([keyed.steps, keyed.routing.ingress(false)!.canary], [[], undefined]);
    assert.match(keyed.status.canary!.message, /ingress is an actor/);
    assert.throws(() => keyed.start(release('v2', actor), AUTO), /no request to judge/);
  });

  it('is refused with no serving release, in a rollout, or at another prefix', () => {
    const { record } = CanaryCluster.serving();
    const v2 = release('v2', CHAIN);
    assert.throws(() => new CanaryCluster().start(v2), /no serving release/);
    assert.throws(() => withCanary(withRelease(record, v2), v2, AUTO), /is rolling out/);
    assert.throws(() => withCanary(record, { ...v2, routePrefix: '/b' }, AUTO), /route prefix/);
    assert.throws(() => restarted(withOne().record, undefined, 'a'), /has a canary/);
  });
});

describe('a canary that needs a GPU', () => {
  const chain = { Model: { resources: { gpu: 1 } } };

  it('waits where there is no room, and is promoted in place', () => {
    const cluster = CanaryCluster.serving(chain, { a: { gpu: 1 } }).start(release('v2', chain));
    assert.deepEqual([cluster.steps, cluster.status.status], [[], 'DEPLOYING']);
    assert.match(cluster.status.canary!.message, /No node has gpu=1 free.*troupe promote/);
    cluster.change(promoting(cluster.record));
    assert.deepEqual(cluster.steps, ['stop Model v1', 'start Model v2']);
  });

  it('stays while a serving replica that has crashed still holds its room', () => {
    const cluster = CanaryCluster.serving(chain, { a: { gpu: 2 } }).start(release('v2', chain));
    cluster.replicas[0]!.report.state = 'STOPPING';
    const actions = reconcile([cluster.record], cluster.world, 0, { probationMs: 0 });
    assert.deepEqual(
      actions.map(({ type }) => type),
      ['wait'],
    );
  });

  it('gives its room to a serving release that has lost its last replica', () => {
    const nodes = { a: { gpu: 1 }, b: { gpu: 1 } };
    const cluster = CanaryCluster.serving(chain, nodes).start(release('v2', chain));
    cluster.fleet.leave(cluster.replicas[0]!.agentId, true);
    cluster.settle();
    assert.deepEqual(cluster.steps, ['stop Model v2', 'start Model v1']);
    assert.match(cluster.status.message, /needed its room for Model/);
  });
});

describe('a canary under --auto', () => {
  const started = () => CanaryCluster.serving().start(release('v2', CHAIN), AUTO);

  it('needs new evidence at each step, and is then promoted', () => {
    const cluster = started();
    const first = stepOf(cluster.record.canary!);
    cluster.report(0);
    cluster.report(0, first);
    assert.equal(cluster.status.canary?.percent, 50);
    cluster.report(0);
    assert.deepEqual(cluster.census, { 'Api v2': 10, 'Model v2': 2 });
  });

  it('is not judged by an earlier run of the same release', () => {
    const cluster = started();
    const first = stepOf(cluster.record.canary!);
    cluster.report(50);
    assert.deepEqual([cluster.status.status, cluster.census], ['DEPLOY_FAILED', SERVING]);
    cluster.start(release('v2', CHAIN), AUTO).report(50, first);
    assert.equal(cluster.status.status, 'CANARY');
  });

  it('is no longer judged once its share is set by hand', () => {
    const cluster = started();
    cluster.change(withShare(cluster.record, 20)).report(50);
    assert.deepEqual([cluster.status.status, cluster.status.canary?.steps], ['CANARY', undefined]);
  });
});

describe("a canary's record, as a controller of 0.1 leaves it", () => {
  it('resumes if it is untouched, and not after a deploy or a promotion', () => {
    const { record } = withOne();
    const { failed, ...cleared } = toSharedForm(record);
    assert.deepEqual(fromSharedForm({ ...cleared, failed: failed! }), record);
    assert.equal(fromSharedForm({ ...cleared, next: release('v3', CHAIN) }).canary, undefined);
    assert.equal(fromSharedForm({ ...cleared, current: failed!.release }).canary, undefined);
    assert.deepEqual(fromSharedForm(toSharedForm(promoting(record))), promoting(record));
  });
});
