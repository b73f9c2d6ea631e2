import { setTimeout as sleep } from 'node:timers/promises';
import {
  type AgentHello,
  type AgentReport,
  CONTROLLER_ADDRESS,
  type ProxyHello,
  type Report,
} from '@troupe/protocol/control/messages';
import type { ClusterStatus } from '@troupe/protocol/control/status';
import type { Logger } from '@troupe/shared/log/logger';
import type { Listener, Transport } from '@troupe/transport/transport';
import { Autoscaler, sumDemand } from './autoscaler.js';
import { describeApplication, type Wait } from './decide/describe.js';
import { type Policy, reconcile } from './decide/reconcile.js';
import { byApplication, type Observed } from './decide/world.js';
import { Operations } from './desired/operations.js';
import { Records, type Vault } from './desired/records.js';
import { Fleet } from './fleet.js';
import { type Member, type MemberEvents, Members } from './members.js';
import { EventLog } from './observe/event-log.js';
import { LogBuffer } from './observe/log-buffer.js';
import { Publisher } from './publisher.js';

const TICK_MS = 250;
const TICKS_PER_SAMPLE = 2;
/** Rounds take at most a fifth of the controller's time, however large the cluster. */
const REST_FACTOR = 4;
/** How long a proxy keeps routes that we know nothing of, while an agent may yet bring the record. */
const UNKNOWN_ROUTES_GRACE_MS = 30_000;

export interface LeaderSettings extends Policy {
  nodeTimeoutMs: number;
  /** How long to wait for running agents to report, before deciding anything. */
  adoptionMs: number;
}

/** One controller's term in charge: the thin shell that feeds the decisions and carries them out. */
export class Leader implements MemberEvents {
  readonly events: EventLog;
  readonly logs = new LogBuffer();
  readonly fleet: Fleet;
  readonly members: Members;
  readonly records: Records;
  readonly operations: Operations;
  /** Undefined while members are held to an epoch that we have not yet made ours. */
  #epoch: number | undefined;
  /** The highest epoch that a member has reported. */
  highestEpochSeen = 0;
  /** Memory has records that the store may lack. */
  unsynchronized = false;
  readonly #autoscaler: Autoscaler;
  readonly #publisher: Publisher;
  readonly #since = Date.now();
  #waits: Wait[] = [];
  #listener: Listener | undefined;
  #ticker: NodeJS.Timeout | undefined;
  #ticks = 0;
  #roundIsDue = false;
  #restUntil = 0;

  constructor(
    private readonly settings: LeaderSettings,
    private readonly transport: Transport,
    readonly vault: Vault | undefined,
    log: Logger,
  ) {
    this.events = new EventLog(log);
    this.fleet = new Fleet(this.events);
    this.members = new Members(this, settings.nodeTimeoutMs);
    this.records = new Records(vault, () => this.#planRound());
    this.operations = new Operations(this.records, vault, this.fleet, this.events, log);
    this.#autoscaler = new Autoscaler(this.fleet, this.events);
    this.#publisher = new Publisher(this.fleet, vault !== undefined);
  }

  get epoch(): number | undefined {
    return this.#epoch;
  }

  /** Lets agents and proxies join. They are told nothing until `lead` is called. */
  async adopt(): Promise<void> {
    await this.records.synchronize();
    this.#listener = await this.transport.listen(
      CONTROLLER_ADDRESS,
      this.members.accept.bind(this.members),
    );
    await sleep(this.settings.adoptionMs);
  }

  lead(epoch: number): void {
    this.#epoch = epoch;
    this.#ticker ??= setInterval(() => this.#tick(), TICK_MS);
    this.#planRound();
  }

  async stop(): Promise<void> {
    this.#epoch = undefined;
    clearInterval(this.#ticker);
    await this.#listener?.close();
    this.members.close();
  }

  status(): ClusterStatus {
    // So that what a user has just asked for shows, with its PENDING replicas.
    if (this.#roundIsDue) this.#round();
    const world = this.#world;
    const replicas = byApplication(world);
    const members = [...this.members.byId.values()].map(({ hello }) => hello);
    return {
      applications: this.records.all.flatMap((record) => {
        const waits = this.#waits.filter(({ application }) => application === record.name);
        return describeApplication(record, replicas.get(record.name) ?? [], waits, world) ?? [];
      }),
      nodes: [...world.nodes.values()].map(({ name, resources, draining }) => ({
        name,
        resources,
        draining,
      })),
      proxies: members.filter(({ type }) => type === 'proxy').map(({ id }) => ({ id })),
    };
  }

  joined(hello: AgentHello | ProxyHello, returned: boolean): boolean {
    // `troupe run` must leave alone an agent that is running what was deployed.
    if (!this.vault && hello.type === 'agent' && hello.applications.length > 0) return false;
    this.highestEpochSeen = Math.max(this.highestEpochSeen, hello.epoch);
    if (hello.type === 'agent') {
      const { id, node: name, resources, applications, orders } = hello;
      if (this.records.adopt(applications)) this.unsynchronized = true;
      this.fleet.join({ id, name, resources, draining: false }, orders, returned, Date.now());
    }
    this.#planRound();
    return true;
  }

  reported(member: Member, report: Report | AgentReport): void {
    if ('replicas' in report) {
      this.logs.add(report.logs);
      const { replicas, draining } = report;
      if (this.fleet.observe(member.hello.id, replicas, draining, Date.now())) this.#planRound();
    }
    if (this.#autoscaler.isAwaited(member)) {
      this.#sampleDemand();
      this.#planRound();
    }
  }

  left({ hello }: Member, lost: boolean): void {
    if (hello.type === 'agent') this.fleet.leave(hello.id, lost);
    this.#planRound();
  }

  get #world(): Observed {
    const { nodes, replicas, troubles } = this.fleet;
    return { nodes, replicas, troubles, autoscaled: this.#autoscaler.decisions };
  }

  #tick(): void {
    const reachable = this.transport.downMs === 0;
    this.members.checkLiveness(TICK_MS, reachable, Date.now());
    const samples = ++this.#ticks % TICKS_PER_SAMPLE === 0 && this.#autoscaler.decisions.size > 0;
    // With no proxy in touch, demand is unknown, which is not the same as none.
    const hasProxy = [...this.members.byId.values()].some(
      ({ hello, link }) => link && hello.type === 'proxy',
    );
    if (samples && reachable && hasProxy) this.#sampleDemand();
    // Only these depend on the clock. An idle cluster is otherwise left alone.
    const inFlux = this.records.all.some(
      ({ next, removal }) => next || (removal && removal !== 'deleted'),
    );
    if (samples || inFlux || this.#waits.length > 0 || this.#inGrace) this.#planRound();
  }

  #sampleDemand(): void {
    this.#autoscaler.update(this.records.all, sumDemand(this.members.byId.values()), Date.now());
  }

  #planRound(): void {
    if (this.#roundIsDue || this.#epoch === undefined) return;
    this.#roundIsDue = true;
    const run = (): void => {
      if (this.#roundIsDue) this.#round();
    };
    const restMs = this.#restUntil - performance.now();
    if (restMs > 1) setTimeout(run, restMs);
    else setImmediate(run);
  }

  #round(): void {
    this.#roundIsDue = false;
    const epoch = this.#epoch;
    if (epoch === undefined) return;
    const [began, now] = [performance.now(), Date.now()];
    const records = this.records.all;
    this.#autoscaler.update(records, undefined, now);
    const world = this.#world;
    const waits: Wait[] = [];
    for (const action of reconcile(records, world, now, this.settings)) {
      if (action.type === 'wait') waits.push(action);
      else if (action.type === 'start' || action.type === 'stop' || action.type === 'respec') {
        this.fleet.apply(action, now);
      } else this.operations.conclude(action);
    }
    this.#announceNewWaits(waits);
    const audience = [...this.members.byId.values()].filter((member) => this.#mayInstruct(member));
    this.#publisher.publish(audience, { epoch, records, world, waits });
    this.#restUntil = performance.now() + REST_FACTOR * (performance.now() - began);
  }

  #announceNewWaits(waits: Wait[]): void {
    // Every start and every shutdown passes through a moment with no node, which is no news.
    const hasNode = [...this.fleet.nodes.values()].some(({ draining }) => !draining);
    for (const { application, deployment, reason, noRoom } of waits) {
      const same = (old: Wait): boolean =>
        old.application === application && old.deployment === deployment && old.reason === reason;
      if (!noRoom || !hasNode || this.#waits.some(same)) continue;
      const message = `A replica of ${deployment} is pending. ${reason}`;
      this.events.add({ kind: 'scale', level: 'warn', application, deployment, message });
    }
    this.#waits = waits;
  }

  get #inGrace(): boolean {
    return Date.now() - this.#since < UNKNOWN_ROUTES_GRACE_MS + 2 * TICK_MS;
  }

  /** Our store may have come back empty, and missing data never means "delete". */
  #mayInstruct({ hello }: Member): boolean {
    if (hello.type === 'agent' || Date.now() - this.#since > UNKNOWN_ROUTES_GRACE_MS) return true;
    return hello.applications.every((name) => this.records.get(name));
  }
}
