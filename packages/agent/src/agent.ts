import { randomBytes } from 'node:crypto';
import { availableParallelism } from 'node:os';
import { describeVersionMismatch, REPLICA_REPORT_PERIOD_MS } from '@troupe/protocol/agent/messages';
import { type ApplicationRecord, wantedReleases } from '@troupe/protocol/control/application';
import type {
  AgentHello,
  AgentReport,
  BuildRoute,
  Instruction,
  ReplicaOrder,
} from '@troupe/protocol/control/messages';
import { routesNeededBy } from '@troupe/protocol/control/routes';
import type { Logger, LogSink } from '@troupe/shared/log/logger';
import { standardOutputFault } from '@troupe/shared/log/standard-output';
import { UnsentLog } from '@troupe/shared/log/unsent-log';
import { Totals } from '@troupe/shared/metrics/totals';
import { installation } from '@troupe/shared/process/installation';
import type { Store } from '@troupe/store/store';
import { type Member, Membership } from '@troupe/transport/membership';
import type { Transport } from '@troupe/transport/transport';
import { type Deployed, Environments, type Machine } from './environment/environments.js';
import { Reaper } from './reaper.js';
import { ReleaseFolders } from './releases/release-folders.js';
import type { ReplicaSurroundings } from './replica-surroundings.js';
import { drainCallersFirst, waitForHandover } from './shutdown.js';
import type { Spare } from './spare.js';
import { StartQueue } from './start-queue.js';
import { Supervisor } from './supervisor.js';

export interface AgentSettings {
  node: string;
  resources: Record<string, number>;
  stateDir: string;
  envFiles: readonly string[];
  launch: ReplicaSurroundings['launch'];
  spare?: Spare | undefined;
}

/** Runs the replicas that the controller orders on this machine. With no controller, they run on. */
export class Agent implements Member {
  readonly #id = `agent-${randomBytes(4).toString('hex')}`;
  readonly #replicas = new Map<string, Supervisor>();
  readonly #totals = new Totals();
  readonly #unsentLog = new UnsentLog();
  readonly #around: ReplicaSurroundings;
  readonly #membership: Membership;
  readonly #watchdog: NodeJS.Timeout;
  /** Kept only for a controller whose store has lost them. */
  #applications: ApplicationRecord[] = [];
  #routes: BuildRoute[] = [];
  #draining = false;
  #leaving = false;

  constructor(
    private readonly settings: AgentSettings,
    private readonly transport: Transport,
    store: () => Promise<Store>,
    private readonly log: Logger,
    sink: LogSink,
  ) {
    const { node, resources, stateDir, envFiles, launch } = settings;
    const machine: Machine = {
      name: node,
      hasGpus: (resources.gpu ?? 0) > 0,
      envFiles,
      deployed: () => this.#deployed,
      hide: (secrets) => {
        for (const replica of this.#live) replica.hide(secrets);
      },
    };
    this.#around = {
      node,
      environments: new Environments(machine, log),
      launch,
      releases: new ReleaseFolders(stateDir, store, log),
      spare: settings.spare,
      transport,
      starts: new StartQueue(availableParallelism()),
      reaper: new Reaper(launch.transport.kind === 'local' ? launch.transport.folder : undefined),
      log,
      onRecord: (record) => {
        sink(`${JSON.stringify(record)}\n`);
        this.#unsentLog.add(record);
      },
      onSeries: (replica, series) => this.#totals.update(replica, series),
      onNews: () => this.#membership.reportSoon(),
    };
    this.#membership = new Membership(transport, this);
    this.#watchdog = setInterval(() => {
      for (const replica of this.#replicas.values()) replica.checkResponsive();
    }, REPLICA_REPORT_PERIOD_MS);
  }

  hello(epoch: number): AgentHello {
    const { node, resources } = this.settings;
    const orders = [...this.#replicas.values()].map(({ order }) => order);
    const applications = this.#applications;
    const { version } = installation();
    return { type: 'agent', id: this.#id, version, epoch, node, resources, applications, orders };
  }

  report(first: boolean): AgentReport {
    const replicas = [...this.#replicas.values()];
    const faults = this.#faults;
    return {
      type: 'report',
      ...(faults.length > 0 && { faults }),
      replicas: replicas.map(({ report }) => report),
      draining: this.#draining,
      demand: replicas.flatMap(({ demand }) => demand),
      series: this.#totals.collect(first),
      logs: this.#leaving ? this.#unsentLog.takeAll() : this.#unsentLog.nextBatch(first),
    };
  }

  delivered({ logs }: AgentReport): void {
    if (this.#unsentLog.confirm(logs) && this.#unsentLog.isBehind) this.#membership.reportSoon();
  }

  obey(instruction: Instruction): void {
    if (instruction.type === 'orders') this.#follow(instruction.orders);
    else if (instruction.type === 'routes') {
      this.#routes = instruction.routes;
      for (const replica of this.#replicas.values()) this.#route(replica);
    } else if (instruction.type === 'applications') {
      this.#applications = instruction.applications;
      const releases = this.#applications.flatMap(wantedReleases);
      const builds = [...releases, ...this.#live.map(({ order }) => order)];
      void this.#around.releases.prune(builds.map(({ build }) => build.source));
    }
  }

  /**
   * Drains every replica. For `patienceMs` long calls may run on, and with `handOver` the controller
   * first gets to start replacements elsewhere.
   */
  async stop(patienceMs: number, handOver: boolean): Promise<void> {
    const patientUntil = performance.now() + patienceMs;
    const live = (): Supervisor[] => this.#live;
    this.#draining = true;
    this.#membership.reportSoon();
    if (handOver && patienceMs > 0 && live().length > 0) {
      this.log.info(`Handing over ${live().length} replicas`);
      await waitForHandover(live, this.#membership, patientUntil);
    }
    await drainCallersFirst(live, patientUntil);
    clearInterval(this.#watchdog);
    this.#leaving = true;
    this.#membership.leave();
    this.#around.reaper.close();
  }

  get #live(): Supervisor[] {
    return [...this.#replicas.values()].filter(({ report }) => report.state !== 'EXITED');
  }

  get #deployed(): Deployed[] {
    const recorded = this.#applications.flatMap((record) =>
      wantedReleases(record).flatMap(({ deployments }) =>
        deployments.map((spec) => ({ application: record.name, spec })),
      ),
    );
    return [...recorded, ...this.#live.map(({ order }) => order)];
  }

  get #faults(): string[] {
    const own = installation().version;
    const other = this.#live.find(({ version = own }) => version !== own)?.version;
    const mismatch = other && describeVersionMismatch(own, other);
    return [mismatch, this.transport.fault, standardOutputFault()].filter(
      (fault) => fault !== undefined,
    );
  }

  #follow(orders: readonly ReplicaOrder[]): void {
    const ordered = new Set(orders.map(({ id }) => id));
    for (const [id, replica] of this.#replicas) {
      if (ordered.has(id)) continue;
      // An exit is reported until the controller has dropped the order, so that it cannot be missed.
      if (replica.report.state === 'EXITED') this.#replicas.delete(id);
      else replica.stop();
    }
    for (const order of orders) {
      const known = this.#replicas.get(order.id);
      if (known) known.update(order);
      else this.#launch(order);
    }
  }

  #launch(order: ReplicaOrder): void {
    const replica = new Supervisor(order, this.#around);
    this.#replicas.set(order.id, replica);
    this.#route(replica);
    void replica.exited.then(() => {
      this.#totals.forget(order.id);
      this.#totals.remove(({ labels }) => labels.replica === order.id);
    });
    if (order.stop || this.#draining) replica.stop();
    else void replica.start();
  }

  #route(replica: Supervisor): void {
    const { application, build, spec } = replica.order;
    const needed = routesNeededBy(spec);
    const own = (route: BuildRoute): boolean =>
      route.application === application && route.build === build.id;
    replica.setRoutes(
      this.#routes.filter((route) => own(route) && needed.includes(route.deployment)),
    );
  }
}
