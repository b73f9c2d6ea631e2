import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import type { Readable } from 'node:stream';
import {
  type FromReplica,
  type Launch,
  REPLICA_REPORT_PERIOD_MS,
  type ToReplica,
} from '@troupe/protocol/agent/messages';
import type { ExitReason, ReplicaOrder, ReplicaReport } from '@troupe/protocol/control/messages';
import type { Demand, Route } from '@troupe/protocol/control/routes';
import { deferred, finishesWithin } from '@troupe/shared/async/deferred';
import { messageOf } from '@troupe/shared/errors/thrown';
import type { LogRecord } from '@troupe/shared/log/record';
import type { Series } from '@troupe/shared/metrics/series';
import { builtFile } from '@troupe/shared/process/installation';
import { readOutput } from './output/output-reader.js';
import { redact } from './output/redact.js';
import { killGroup, type Reaper } from './reaper.js';
import type { ReleaseFolders } from './releases/release-folders.js';
import { replicaEnvironment } from './replica-environment.js';

/** A process that the replica started may hold its pipes open, so the wait for them is bounded. */
const LAST_OUTPUT_WAITS = 10;
const LAST_OUTPUT_WAIT_MS = 25;
const MAX_MESSAGE_LENGTH = 4000;

/** What all the replicas of one agent share. */
export interface ReplicaSurroundings {
  node: string;
  hasGpus: boolean;
  launch: Pick<Launch, 'transport' | 'store' | 'logLevel' | 'inspect'>;
  releases: ReleaseFolders;
  reaper: Reaper;
  onRecord(record: LogRecord): void;
  onSeries(replica: string, series: Series[]): void;
  /** Something has happened that the controller should hear of at once. */
  onNews(): void;
}

/** One replica's process, from unpacking its release to its exit. It is never started twice. */
export class ReplicaProcess {
  readonly report: ReplicaReport;
  demand: Demand[] = [];
  readonly #exited = deferred();
  #routes: Route[] = [];
  #child: ChildProcess | undefined;
  #timer: NodeJS.Timeout | undefined;
  #silentMs = 0;
  #busyUntil = 0;

  constructor(
    public order: ReplicaOrder,
    private readonly around: ReplicaSurroundings,
  ) {
    this.report = { id: order.id, state: 'STARTING', pid: 0, message: '', ongoing: 0, waiting: 0 };
  }

  get exited(): Promise<void> {
    return this.#exited.promise;
  }

  async start(): Promise<void> {
    try {
      const folder = await this.around.releases.prepare(this.order.build.source, (message) => {
        if (this.report.state === 'STARTING') this.report.message = message;
      });
      if (this.report.state === 'STARTING') await this.#run(folder);
    } catch (error) {
      this.#noteCause('start_failed', messageOf(error));
    }
    this.#finish();
  }

  update(order: ReplicaOrder): void {
    const changed = JSON.stringify(order.spec) !== JSON.stringify(this.order.spec);
    this.order = order;
    if (order.stop) this.stop();
    else if (changed) this.#send({ type: 'spec', spec: order.spec });
  }

  setRoutes(routes: Route[]): void {
    if (JSON.stringify(routes) === JSON.stringify(this.#routes)) return;
    this.#routes = routes;
    this.#send({ type: 'routes', routes });
  }

  /** Drains a running replica, and kills it if that takes too long. */
  stop(reason: ExitReason = 'stopped', message = ''): void {
    const { state } = this.report;
    if (state === 'STOPPING' || state === 'EXITED') return;
    this.#noteCause(reason, message);
    this.report.state = 'STOPPING';
    this.around.onNews();
    if (state === 'STARTING') {
      if (this.#child) this.#kill();
      else this.#finish();
      return;
    }
    this.#send({ type: 'drain' });
    const timeoutMs = this.order.spec.gracefulShutdownTimeoutMs;
    this.#timer = setTimeout(() => {
      this.#log('warn', `Killed: still draining after gracefulShutdownTimeoutMs (${timeoutMs})`);
      this.#kill();
    }, timeoutMs);
  }

  /**
   * Call it every `REPLICA_REPORT_PERIOD_MS`. Blocked is not dead: a replica is stuck only when it
   * has been silent for its health timeout, and no call that it holds could still be answered.
   */
  checkResponsive(): void {
    if (this.report.state !== 'RUNNING' || this.around.launch.inspect) return;
    // Counted and not timed, so that a stall of the agent's own is not held against the replica.
    this.#silentMs += REPLICA_REPORT_PERIOD_MS;
    const limitMs = this.order.spec.healthCheckTimeoutMs + 2 * REPLICA_REPORT_PERIOD_MS;
    if (this.#silentMs <= limitMs || performance.now() <= this.#busyUntil) return;
    this.stop('stuck', `Its event loop was blocked for ${this.#silentMs} ms, past every deadline`);
    this.#kill();
  }

  async #run(projectFolder: string): Promise<void> {
    const { order, around, report } = this;
    const { id: replica, application, spec } = order;
    const child = fork(builtFile('replica.js'), [replica], {
      cwd: projectFolder,
      env: replicaEnvironment(process.env, order, around.hasGpus),
      execArgv: [],
      // Its own group: Ctrl-C must reach only the agent, which drains replicas in order.
      detached: true,
      stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
    });
    // Without a process id the fork has failed, and this rejects with the cause.
    if (child.pid === undefined) await once(child, 'spawn');
    const pid = child.pid as number;
    this.#child = child;
    around.reaper.watch(pid);
    Object.assign(report, { pid, message: '' });
    around.onNews();
    const output = readOutput(child as { stdout: Readable; stderr: Readable }, {
      fields: { application, deployment: spec.name, replica, node: around.node },
      secrets: Object.values(spec.env),
      onRecord: around.onRecord,
    });
    child.on('message', (message: FromReplica) => this.#receive(message));
    const launch = { ...around.launch, order, projectFolder, routes: this.#routes };
    this.#send({ type: 'launch', launch });
    if (!around.launch.inspect) {
      const problem = `It was not ready within startupTimeoutMs (${spec.startupTimeoutMs})`;
      this.#timer = setTimeout(() => this.stop('start_failed', problem), spec.startupTimeoutMs);
    }

    const closed = new Promise((resolve) => child.once('close', resolve));
    const [code, signal] = await once(child, 'exit');
    killGroup(pid);
    around.reaper.forget(pid);
    this.#child = undefined;
    // Many short waits, since one long one could pass in a single stall with nothing read.
    for (let wait = 0; wait < LAST_OUTPUT_WAITS; wait++) {
      if (await finishesWithin(closed, LAST_OUTPUT_WAIT_MS)) break;
    }
    const how = signal ? `It was killed by ${signal}` : `It exited with code ${code}`;
    const lastWords = output.lastWords();
    const reason = report.state === 'STARTING' ? 'start_failed' : 'crashed';
    this.#noteCause(reason, lastWords ? `${how}. Its last output:\n${lastWords}` : how);
  }

  #receive(message: FromReplica): void {
    const { report } = this;
    this.#silentMs = 0;
    if (message.type === 'ready' && report.state === 'STARTING') {
      clearTimeout(this.#timer);
      report.state = 'RUNNING';
      this.around.onNews();
    } else if (message.type === 'failing') {
      const starting = report.state === 'STARTING';
      this.stop(starting ? 'start_failed' : message.reason, message.message);
    } else if (message.type === 'busy' || message.type === 'vitals') {
      this.#busyUntil = performance.now() + message.busyForMs;
    }
    if (message.type !== 'vitals') return;

    const { ongoing, waiting, usage, configured, demand, series } = message;
    const beganQueueing = hasQueue(demand) && !hasQueue(this.demand);
    if (beganQueueing || configured?.hash !== report.configured?.hash) this.around.onNews();
    if (configured?.error) configured.error = this.#forOperators(configured.error);
    Object.assign(report, { ongoing, waiting, usage, configured });
    this.demand = demand;
    this.around.onSeries(report.id, series);
  }

  /** The first cause is the real one. */
  #noteCause(reason: ExitReason, message: string): void {
    if (this.report.exitReason) return;
    this.report.exitReason = reason;
    this.report.message = this.#forOperators(message);
    // Its first line only, where the rest is the output that the log already has.
    if (reason !== 'stopped') this.#log('error', this.report.message.split(' Its last output')[0]);
  }

  #finish(): void {
    clearTimeout(this.#timer);
    Object.assign(this.report, { state: 'EXITED', ongoing: 0, waiting: 0 });
    this.demand = [];
    this.#exited.resolve();
    this.around.onNews();
  }

  #forOperators(text: string): string {
    return redact(text, Object.values(this.order.spec.env)).slice(0, MAX_MESSAGE_LENGTH);
  }

  #log(level: 'warn' | 'error', message = ''): void {
    const { id: replica, application, spec } = this.order;
    const { node, onRecord } = this.around;
    onRecord({
      time: Date.now(),
      level,
      message,
      application,
      deployment: spec.name,
      replica,
      node,
    });
  }

  #send(message: ToReplica): void {
    this.#child?.send(message, () => {});
  }

  #kill(): void {
    if (this.#child?.pid) killGroup(this.#child.pid);
  }
}

function hasQueue(demand: readonly Demand[]): boolean {
  return demand.some(({ queued }) => queued > 0);
}
