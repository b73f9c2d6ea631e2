import type { ApplicationRecord, Release } from '@troupe/protocol/control/application';
import type { DeploymentOptions } from '@troupe/protocol/control/options';
import { makeRelease } from '@troupe/release/spec/make-release';
import { shortHash } from '@troupe/shared/bytes/hash';
import { createLogger } from '@troupe/shared/log/logger';
import { CanarySteps } from '../src/cluster/canary-steps.js';
import { Fleet } from '../src/cluster/fleet.js';
import { reconcile } from '../src/decide/reconcile.js';
import { ApplicationRouting } from '../src/decide/routing.js';
import { stateOf } from '../src/decide/world.js';
import { advanced } from '../src/desired/canaries.js';
import { emptyRecord, failed, promoted, withRelease } from '../src/desired/changes.js';
import { EventLog } from '../src/observe/event-log.js';

/** A chain: each deployment calls the next. `stamp` stands for the code. */
export function release(stamp: string, chain: Record<string, DeploymentOptions>): Release {
  const names = Object.keys(chain);
  const deployments = names.map((name, at) => ({
    name,
    options: chain[name]!,
    dependencies: names.slice(at + 1, at + 2),
    methods: [],
    surface: { apis: [], hasCall: true, hasFetch: false },
    batches: [],
  }));
  const manifest = { ingress: names[0]!, deployments };
  const source = { kind: 'folder', path: '/', stamp } as const;
  return makeRelease({
    routePrefix: '/',
    source,
    module: 'app.ts',
    args: {},
    manifest,
    overrides: [],
  }).release;
}

/** The real decisions and the real fleet, with agents that obey in one step. Code "bad" cannot start. */
export class SimulatedCluster {
  readonly events = new EventLog(createLogger('error', () => {}));
  fleet = new Fleet(this.events);
  record: ApplicationRecord = emptyRecord('app');
  /** Each start and stop, such as `start Model v1`. */
  steps: string[] = [];
  waits: any[] = [];
  readonly draining = new Set<string>();
  /** Nodes on which no replica can start. */
  readonly broken = new Set<string>();
  readonly autoscaled = new Map<string, { target: number; reason: string }>();
  readonly canarySteps = new CanarySteps();
  #now = 0;

  constructor(nodes: Record<string, Record<string, number>> = { a: {} }) {
    for (const [id, resources] of Object.entries(nodes)) this.join(id, resources);
  }

  get now() {
    return this.#now;
  }

  join(id: string, resources: Record<string, number> = {}): void {
    this.fleet.join({ id, node: id, resources, draining: false }, [], false, this.#now);
  }

  /** The new leader knows only what the agents tell it. */
  changeLeader(): void {
    const former = this.fleet;
    this.fleet = new Fleet(this.events);
    for (const [id, agent] of former.agents) {
      const replicas = former.onAgent(id);
      const orders = replicas.map(({ order }) => order);
      const reports = replicas.map(({ report }) => report);
      this.fleet.join(agent, orders, false, this.#now);
      this.fleet.observe(id, reports, agent.draining, this.#now);
    }
    this.#decide();
  }

  get world() {
    const { agents, replicas, troubles } = this.fleet;
    return {
      agents,
      replicas,
      troubles,
      autoscaled: this.autoscaled,
      steps: this.canarySteps.seen,
    };
  }

  get replicas() {
    return [...this.fleet.replicas.values()];
  }

  get routing() {
    return new ApplicationRouting(this.record, this.replicas, this.world);
  }

  running(deployment: string) {
    return this.replicas.filter(
      (one) => one.order.spec.name === deployment && stateOf(one) === 'RUNNING',
    );
  }

  deploy(next: Release, check?: () => void): void {
    this.record = withRelease(this.record, next);
    this.settle(check);
  }

  /** `check` runs after every round, when routes would be published. */
  settle(check?: () => void): void {
    this.steps = [];
    for (let round = 0; round < 60; round++) {
      this.#now += 500;
      this.#report();
      this.#decide();
      check?.();
    }
  }

  #decide(): void {
    this.canarySteps.update([this.record], this.#now);
    const actions = reconcile([this.record], this.world, this.#now, { probationMs: 0 });
    this.waits = actions.filter(({ type }) => type === 'wait');
    for (const action of actions) {
      if (action.type === 'promote') this.record = promoted(this.record, action.release);
      else if (action.type === 'advance') this.record = advanced(this.record);
      else if (action.type === 'fail') this.record = failed(this.record, action);
      else if (action.type === 'start' || action.type === 'stop' || action.type === 'respec') {
        const { spec, build } =
          action.type === 'start' ? action : this.fleet.replicas.get(action.replica)!.order;
        if (action.type !== 'respec')
          this.steps.push(`${action.type} ${spec.name} ${(build.source as any).stamp}`);
        this.fleet.apply(action, this.#now);
      }
    }
  }

  #report(): void {
    for (const node of this.fleet.agents.keys()) {
      const reports = this.fleet.onAgent(node).map(({ order, report }): any => {
        if (order.stop) return { ...report, state: 'EXITED', exitReason: 'stopped' };
        const isDoomed = this.broken.has(node) && report.state === 'STARTING';
        if (isDoomed || (order.build.source as any).stamp === 'bad') {
          return { ...report, state: 'EXITED', exitReason: 'start_failed', message: 'no weights' };
        }
        return {
          ...report,
          state: 'RUNNING',
          configured: { hash: shortHash(order.spec.userConfig) },
        };
      });
      this.fleet.observe(node, reports, this.draining.has(node), this.#now);
    }
  }
}
