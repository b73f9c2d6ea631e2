import { randomBytes } from 'node:crypto';
import type { ReplicaOrder, ReplicaReport } from '@troupe/protocol/control/messages';
import { METRICS } from '@troupe/shared/metrics/catalogue';
import { Recorder } from '@troupe/shared/metrics/recorder';
import type { Action } from '../decide/reconcile.js';
import { afterFailure } from '../decide/trouble.js';
import {
  type Agent,
  isOverMemory,
  isStopping,
  type Replacement,
  type Replica,
  revisionKey,
  type Trouble,
} from '../decide/world.js';
import type { EventLog } from '../observe/event-log.js';

const MAX_DEPARTED = 10_000;

/** An id is an address too, so it keeps to ASCII and stays short. */
function newReplicaId(deployment: string): string {
  const slug = deployment.replace(/[^\w-]/g, '').slice(0, 24) || 'replica';
  return `${slug}-${randomBytes(4).toString('hex')}`;
}

/** The agents and replicas that exist, as agents report them and as the controller has ordered. */
export class Fleet {
  readonly agents = new Map<string, Agent>();
  readonly replicas = new Map<string, Replica>();
  readonly troubles = new Map<string, Trouble>();
  /** How the latest replicas to go went, by id, and how many have gone in all. */
  readonly departed = new Map<string, 'planned' | 'lost'>();
  departures = 0;
  readonly recorder = new Recorder();
  readonly #byAgent = new Map<string, Set<Replica>>();
  /** Replicas that have gone and have no replacement yet, by `revisionKey`. */
  readonly #vacancies = new Map<string, Replacement[]>();

  constructor(private readonly events: EventLog) {}

  onAgent(agentId: string): Replica[] {
    return [...(this.#byAgent.get(agentId) ?? [])];
  }

  /** Adopts the replicas that the agent is running. Those in surplus are then stopped as usual. */
  join(agent: Agent, orders: readonly ReplicaOrder[], returned: boolean, now: number): void {
    if (!this.agents.has(agent.id)) {
      this.agents.set(agent.id, { ...agent, joinedAt: now, returned });
      this.#byAgent.set(agent.id, new Set());
      const message = `Node ${agent.node} ${returned ? 'is back' : 'joined'}`;
      this.events.add({ kind: 'node', level: 'info', message });
    }
    for (const order of orders) {
      if (this.replicas.has(order.id)) continue;
      this.#add(order, agent.id, now).returned = returned;
      this.#takeVacancy(order, order.id);
    }
  }

  leave(agentId: string, lost: boolean): void {
    const name = this.agents.get(agentId)?.node;
    for (const replica of this.onAgent(agentId)) {
      if (lost && !replica.order.stop) {
        this.#countRestart(replica, 'node_lost');
        this.#vacate(replica, { replica: replica.order.id, cause: 'node_lost', why: '' });
      }
      this.#remove(replica);
    }
    this.agents.delete(agentId);
    this.#byAgent.delete(agentId);
    const message = `Node ${name} ${lost ? 'was lost' : 'left'}`;
    this.events.add({ kind: 'node', level: lost ? 'warn' : 'info', message });
  }

  /** True if anything changed that decisions depend on. */
  observe(
    agentId: string,
    reports: readonly ReplicaReport[],
    draining: boolean,
    now: number,
  ): boolean {
    const agent = this.agents.get(agentId) as Agent;
    let changed = agent.draining !== draining;
    agent.draining = draining;
    for (const report of reports) {
      const replica = this.replicas.get(report.id);
      if (!replica) continue;
      const before = replica.report;
      replica.report = report;
      changed ||=
        report.state !== before.state || report.configured?.hash !== before.configured?.hash;
      changed ||= isOverMemory(replica) && !isStopping(replica);
      if (report.state === 'RUNNING' && replica.readyAt === undefined)
        this.#becameReady(replica, now);
      const failed = !before.exitReason && report.exitReason && report.exitReason !== 'stopped';
      if (failed && !replica.order.stop) this.#failed(replica, now);
      if (report.state === 'EXITED') this.#remove(replica);
    }
    return changed;
  }

  apply(action: Extract<Action, { type: 'start' | 'stop' | 'respec' }>, now: number): void {
    if (action.type === 'start') {
      const { application, release, build, spec, gpus, agentId } = action;
      const id = newReplicaId(spec.name);
      const order = { id, application, release, build, spec, gpus, stop: false };
      const replica = this.#add(order, agentId, now);
      replica.replaces = action.replaces ?? this.#takeVacancy(order);
      if (action.replaces) this.#announceReplacing(replica, action.replaces);
      return;
    }
    // A new object each time, which is how the publisher sees that an order has changed.
    const replica = this.replicas.get(action.replica) as Replica;
    if (action.type === 'respec') {
      replica.order = { ...replica.order, spec: action.spec, release: action.release };
    } else {
      const { replaced } = action;
      if (replaced?.cause === 'memory') this.#countRestart(replica, 'memory');
      if (replaced && this.#vacate(replica, replaced)) this.#announceReplacing(replica, replaced);
      replica.order = { ...replica.order, stop: true };
      replica.stopReason = action.reason;
    }
  }

  /** A release that is deployed again gets all its attempts again. */
  forgiveFailures(application: string): void {
    for (const key of this.troubles.keys()) {
      if (key.startsWith(`${application}/`)) this.troubles.delete(key);
    }
  }

  #add(order: ReplicaOrder, agentId: string, now: number): Replica {
    const replica: Replica = {
      order,
      agentId,
      report: { id: order.id, state: 'STARTING', pid: 0, message: '', ongoing: 0, waiting: 0 },
      orderedAt: now,
      readyAt: undefined,
      returned: false,
      stopReason: '',
      replaces: undefined,
    };
    this.replicas.set(order.id, replica);
    this.#byAgent.get(agentId)?.add(replica);
    return replica;
  }

  #remove(replica: Replica): void {
    const { order, report } = replica;
    const planned = report.exitReason ? report.exitReason === 'stopped' : order.stop;
    this.departed.set(order.id, planned ? 'planned' : 'lost');
    if (++this.departures > MAX_DEPARTED)
      this.departed.delete(this.departed.keys().next().value as string);
    this.replicas.delete(replica.order.id);
    this.#byAgent.get(replica.agentId)?.delete(replica);
  }

  #becameReady(replica: Replica, now: number): void {
    replica.readyAt = now;
    if (replica.replaces) {
      const successor = `${replica.order.id} on node ${this.agents.get(replica.agentId)?.node}`;
      this.#announce(replica, 'info', `${replica.replaces.replica} was replaced by ${successor}`);
    }
    const trouble = this.troubles.get(revisionKey(replica.order.application, replica.order.spec));
    if (trouble) trouble.failedStarts = 0;
  }

  #failed(replica: Replica, now: number): void {
    const { application, spec } = replica.order;
    const key = revisionKey(application, spec);
    const trouble = afterFailure(this.troubles.get(key), replica, now);
    this.troubles.set(key, trouble);
    this.#vacate(replica, { replica: replica.order.id, cause: 'failure', why: '' });
    this.#countRestart(replica, replica.report.exitReason as string);
    const { message } = trouble;
    this.events.add({ kind: 'crash', level: 'warn', application, deployment: spec.name, message });
  }

  /** Leaves its place to the next replica that starts. False if another has that place already. */
  #vacate(gone: Replica, vacancy: Replacement): boolean {
    const { order, replaces, readyAt } = gone;
    const sharesItsPlace = (other: Replica): boolean =>
      !isStopping(other) &&
      (other.order.id === replaces?.replica || other.replaces?.replica === order.id);
    if ([...this.replicas.values()].some(sharesItsPlace)) return false;
    const key = revisionKey(order.application, order.spec);
    // One that never ran passes on the place that it was to fill.
    const { replica } = (readyAt === undefined && replaces) || vacancy;
    this.#vacancies.set(key, [...(this.#vacancies.get(key) ?? []), { ...vacancy, replica }]);
    return true;
  }

  /** The latest of the order's revision, or else only that which the replica `id` left. */
  #takeVacancy({ application, spec }: ReplicaOrder, id?: string): Replacement | undefined {
    const key = revisionKey(application, spec);
    const vacancies = this.#vacancies.get(key) ?? [];
    const at = vacancies.findLastIndex(({ replica }) => replica === (id ?? replica));
    const [vacancy] = at < 0 ? [] : vacancies.splice(at, 1);
    if (vacancies.length === 0) this.#vacancies.delete(key);
    return vacancy;
  }

  #announceReplacing(about: Replica, { replica, cause, why }: Replacement): void {
    this.#announce(about, cause === 'memory' ? 'warn' : 'info', `Replacing ${replica}. ${why}.`);
  }

  #announce(
    { order: { application, spec } }: Replica,
    level: 'info' | 'warn',
    message: string,
  ): void {
    this.events.add({ kind: 'replace', level, application, deployment: spec.name, message });
  }

  #countRestart({ order: { application, spec } }: Replica, reason: string): void {
    this.recorder.counter(METRICS.restarts, { application, deployment: spec.name, reason }).inc();
  }
}
