import { setTimeout as sleep } from 'node:timers/promises';
import type { Feature } from '@troupe/protocol/control/features';
import type { AgentReport, Hello, Report } from '@troupe/protocol/control/messages';
import { CONTROLLER_ADDRESS } from '@troupe/protocol/control/messages';
import type { ClusterStatus, Problem } from '@troupe/protocol/control/status';
import type { Logger } from '@troupe/shared/log/logger';
import { standardOutputFault } from '@troupe/shared/log/standard-output';
import { onDemand } from '@troupe/store/on-demand';
import { serveStore } from '@troupe/store/served-store';
import type { Store } from '@troupe/store/store';
import type { Listener, Transport } from '@troupe/transport/transport';
import { Autoscaler, sumDemand } from './cluster/autoscaler.js';
import { CanarySteps } from './cluster/canary-steps.js';
import { Fleet } from './cluster/fleet.js';
import { type MemberEvents, type MemberState, Members } from './cluster/members.js';
import { Publisher } from './cluster/publisher.js';
import { jobDemand } from './decide/job-decisions.js';
import type { Wait } from './decide/reconcile.js';
import { type Policy, reconcile } from './decide/reconcile.js';
import type { Observed } from './decide/world.js';
import { Conclusions } from './desired/conclusions.js';
import { Operations } from './desired/operations.js';
import { Records, type Vault } from './desired/records.js';
import { JobKeeper } from './jobs/job-keeper.js';
import { ActivityHistory } from './observe/activity-history.js';
import { clusterSeries } from './observe/cluster-series.js';
import { clusterStatus } from './observe/cluster-status.js';
import { EventLog } from './observe/event-log.js';
import { LogBuffer } from './observe/log-buffer.js';
import { findFaults } from './observe/problems.js';

const TICK_MS = 250;
const TICKS_PER_DEMAND_SAMPLE = 2;
const OBSERVE_PERIOD_MS = 1000;
/** Rounds take at most a fifth of the controller's time, however large the cluster. */
const REST_FACTOR = 4;
/** How long a proxy keeps a route whose record the store has lost, since an agent may bring it. */
const UNKNOWN_ROUTES_GRACE_MS = 30_000;

export interface ReconcilerSettings extends Policy {
  nodeTimeoutMs: number;
  /** How long to wait for running agents to report, before deciding anything. */
  adoptionMs: number;
}

/**
 * The leading controller's loop. Each round feeds the desired and the observed state to the pure
 * decisions, and tells members the result. Its times are all from the monotonic clock.
 */
export class Reconciler implements MemberEvents {
  readonly events: EventLog;
  readonly logs = new LogBuffer();
  readonly activity = new ActivityHistory();
  readonly fleet: Fleet;
  readonly members: Members;
  readonly records: Records;
  readonly operations: Operations;
  readonly jobs: JobKeeper;
  /** Usable from `adopt` on. Under `troupe run`, it is not opened until an actor needs it. */
  readonly store: Store = onDemand(() => this.#openStore());
  /** Stamps each instruction. Undefined, so that none is sent, before `lead` and after `stop`. */
  epoch: number | undefined;
  /** The highest epoch that a member has reported. */
  highestEpochSeen = 0;
  /** An agent has brought records that the store may lack. */
  unsynchronized = false;
  readonly #autoscaler: Autoscaler;
  readonly #canarySteps = new CanarySteps();
  readonly #conclusions: Conclusions;
  readonly #publisher: Publisher;
  readonly #startedAt = performance.now();
  readonly #listeners: Listener[] = [];
  readonly #timers: NodeJS.Timeout[] = [];
  #openStore!: () => Promise<Store>;
  #waits: Wait[] = [];
  #ticks = 0;
  #asksLater = false;
  /** For how long members have been able to reach this leader. */
  #reachableMs = 0;
  #roundIsDue = false;
  #restUntil = 0;

  constructor(
    private readonly settings: ReconcilerSettings,
    private readonly transport: Transport,
    readonly vault: Vault | undefined,
    log: Logger,
    /** What is wrong with the controller's own transport and store. */
    private readonly ownFaults: () => string[] = () => [],
  ) {
    this.events = new EventLog(log);
    this.fleet = new Fleet(this.events);
    this.members = new Members(this, settings.nodeTimeoutMs);
    this.records = new Records(vault, () => this.#planRound());
    this.jobs = new JobKeeper({
      store: this.store,
      fence: vault?.fence,
      fleet: this.fleet,
      log,
      records: () => this.records.all,
      knowsAllAgents: () => this.#reachableMs > settings.nodeTimeoutMs,
    });
    this.operations = new Operations(
      this.records,
      vault,
      this.store,
      this.fleet,
      this.members,
      this.events,
    );
    const { records, fleet, events, jobs } = this;
    this.#conclusions = new Conclusions(records, vault, fleet, events, jobs, log);
    this.#autoscaler = new Autoscaler(this.fleet, this.events);
    this.#publisher = new Publisher(this.fleet, vault !== undefined);
  }

  /** Reads the records, serves the store, and lets members join. It tells them nothing yet. */
  async adopt(openStore: () => Promise<Store>): Promise<void> {
    const { transport, members } = this;
    this.#openStore = openStore;
    this.#listeners.push(await serveStore(transport, this.store));
    await this.records.synchronize();
    this.#listeners.push(await transport.listen(CONTROLLER_ADDRESS, members.accept.bind(members)));
    await sleep(this.settings.adoptionMs);
  }

  lead(epoch: number): void {
    this.epoch = epoch;
    this.#timers.push(
      setInterval(() => this.#tick(), TICK_MS),
      setInterval(() => this.#observe(), OBSERVE_PERIOD_MS),
    );
    this.#planRound();
  }

  async stop(): Promise<void> {
    this.epoch = undefined;
    for (const timer of this.#timers) clearInterval(timer);
    for (const listener of this.#listeners.splice(0).reverse()) await listener.close();
    this.members.close();
  }

  status(): ClusterStatus {
    // A round that is due runs first, so that the answer shows what a user has just asked for.
    if (this.#roundIsDue) this.#round();
    const outcome = { records: this.records.all, world: this.#world, waits: this.#waits };
    return clusterStatus(outcome, this.members.all, this.#faults, this.jobs.fields);
  }

  joined(hello: Hello, returned: boolean, lacks: Feature[]): boolean {
    // `troupe run` must leave alone an agent that is running what was deployed.
    if (!this.vault && hello.type === 'agent' && hello.applications.length > 0) return false;
    this.highestEpochSeen = Math.max(this.highestEpochSeen, hello.epoch);
    if (hello.type === 'agent') {
      const { id, node, resources, applications, orders } = hello;
      if (this.records.adopt(applications)) this.unsynchronized = true;
      const agent = { id, node, resources, draining: false, lacks };
      this.fleet.join(agent, orders, returned, performance.now());
    }
    this.#planRound();
    return true;
  }

  reported(member: MemberState, report: Report): void {
    const { type, id } = member.hello;
    if (report.accessLog) this.logs.addAccess(report.accessLog);
    if (type === 'agent') {
      const { logs, replicas, draining } = report as AgentReport;
      this.logs.add(logs);
      if (this.fleet.observe(id, replicas, draining, performance.now())) this.#planRound();
    }
    if (report.steps) this.#canarySteps.hear(id, report.steps);
    if (this.#autoscaler.isAwaited(member)) {
      this.#sampleDemand();
      this.#planRound();
    }
  }

  left({ hello }: MemberState, lost: boolean): void {
    if (hello.type === 'agent') this.fleet.leave(hello.id, lost);
    this.#planRound();
  }

  get #world(): Observed {
    const { agents, replicas, troubles } = this.fleet;
    const steps = this.#canarySteps.seen;
    return { agents, replicas, troubles, autoscaled: this.#autoscaler.decisions, steps };
  }

  get #faults(): Problem[] {
    const own = [...this.ownFaults(), standardOutputFault()].filter((one) => one !== undefined);
    return findFaults(own, this.members.all);
  }

  get #ageMs(): number {
    return performance.now() - this.#startedAt;
  }

  #tick(): void {
    const reachable = this.transport.downMs === 0;
    if (reachable) this.#reachableMs += TICK_MS;
    this.members.checkLiveness(TICK_MS, reachable, performance.now());
    const samples =
      ++this.#ticks % TICKS_PER_DEMAND_SAMPLE === 0 && this.#autoscaler.decisions.size > 0;
    // With no proxy in touch, demand is unknown, which is not the same as none.
    const hasProxy = this.members.all.some(({ role, link }) => link && role === 'proxy');
    const hasJobs = this.jobs.counts.some(({ due }) => due > 0);
    if (samples && reachable && (hasProxy || hasJobs)) this.#sampleDemand();
    // A round runs only while some decision depends on the time, so an idle cluster costs nothing.
    const inFlux = this.records.all.some(
      ({ next, canary, removal }) => next || canary || (removal && removal !== 'deleted'),
    );
    const inGrace = this.#ageMs < UNKNOWN_ROUTES_GRACE_MS + 2 * TICK_MS;
    if (samples || inFlux || inGrace || this.#asksLater || this.#waits.length > 0)
      this.#planRound();
  }

  #observe(): void {
    void this.jobs.round();
    this.activity.sample(clusterSeries(this, this.status()), performance.now());
    this.events.noteFaults(this.#faults);
  }

  #sampleDemand(): void {
    const records = this.records.all;
    const demand = sumDemand(this.members.all, jobDemand(this.jobs.counts, records));
    this.#autoscaler.update(records, demand, performance.now());
  }

  #planRound(): void {
    if (this.#roundIsDue || this.epoch === undefined) return;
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
    const { epoch } = this;
    if (epoch === undefined) return;
    const now = performance.now();
    const records = this.records.all;
    this.#autoscaler.update(records, undefined, now);
    this.#canarySteps.update(records, now);
    const world = this.#world;
    const waits: Wait[] = [];
    this.#asksLater = false;
    for (const action of reconcile(records, world, now, this.settings)) {
      if (action.type === 'wait') waits.push(action);
      else if (action.type === 'later') this.#asksLater = true;
      else if (action.type === 'start' || action.type === 'stop' || action.type === 'respec') {
        this.fleet.apply(action, now);
      } else this.#conclusions.conclude(action);
    }
    this.#announceNewWaits(waits);
    const audience = this.members.all.filter((member) => this.#mayInstruct(member));
    this.#publisher.publish(audience, epoch, { records, world, waits });
    this.#restUntil = performance.now() + REST_FACTOR * (performance.now() - now);
  }

  #announceNewWaits(waits: Wait[]): void {
    // Every start and every shutdown passes through a moment with no agent, which needs no warning.
    const hasAgent = [...this.fleet.agents.values()].some(({ draining }) => !draining);
    for (const { application, deployment, reason, noRoom } of waits) {
      const same = (old: Wait): boolean =>
        old.application === application && old.deployment === deployment && old.reason === reason;
      if (!noRoom || !hasAgent || this.#waits.some(same)) continue;
      const message = `A replica of ${deployment} is pending. ${reason}`;
      this.events.add({ kind: 'scale', level: 'warn', application, deployment, message });
    }
    this.#waits = waits;
  }

  /**
   * The store may have come back empty, and missing data never means "delete". So a proxy that
   * routes to an application with no record keeps its routes until the grace is over.
   */
  #mayInstruct({ hello }: MemberState): boolean {
    if (hello.type === 'agent' || this.#ageMs > UNKNOWN_ROUTES_GRACE_MS) return true;
    return hello.applications.every((name) => this.records.get(name));
  }
}
