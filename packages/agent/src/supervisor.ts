import {
  FIRST_VERSION,
  type FromReplica,
  type ReplicaVitals,
} from '@troupe/protocol/agent/messages';
import { drainLimitMs } from '@troupe/protocol/control/drain-limit';
import type { ExitReason, ReplicaOrder, ReplicaReport } from '@troupe/protocol/control/messages';
import type { Demand, Route } from '@troupe/protocol/control/routes';
import { deferred } from '@troupe/shared/async/deferred';
import { messageOf } from '@troupe/shared/errors/thrown';
import { installation } from '@troupe/shared/process/installation';
import { whenOffCpu } from './cpu-use.js';
import { Drain } from './drain.js';
import { Liveness } from './liveness.js';
import { ReplicaLog } from './output/replica-log.js';
import { ReplicaProcess } from './replica-process.js';
import type { ReplicaSurroundings } from './replica-surroundings.js';
import type { Turn } from './start-queue.js';

/** Sees one ordered replica through, from unpacking its release to its exit, and reports on it. */
export class Supervisor {
  readonly report: ReplicaReport;
  demand: Demand[] = [];
  /** The version of Troupe that the replica runs, once it is ready. */
  version: string | undefined;
  readonly #exited = deferred();
  readonly #liveness = new Liveness();
  readonly #log: ReplicaLog;
  #routes: Route[] = [];
  #turn: Turn | undefined;
  #process: ReplicaProcess | undefined;
  #drain: Drain | undefined;
  #startupTimer: NodeJS.Timeout | undefined;
  #firstPythonSearch: 'under way' | 'over' | undefined;

  constructor(
    public order: ReplicaOrder,
    private readonly around: ReplicaSurroundings,
  ) {
    this.report = { id: order.id, state: 'STARTING', pid: 0, message: '', ongoing: 0, waiting: 0 };
    this.#log = new ReplicaLog(order, around.node, around.onRecord);
  }

  get exited(): Promise<void> {
    return this.#exited.promise;
  }

  async start(): Promise<void> {
    const ending = await this.#run().catch(messageOf);
    this.#noteCause(this.#starting ? 'start_failed' : 'crashed', ending);
    this.#finish();
  }

  update(order: ReplicaOrder): void {
    const { spec, release } = order;
    const changed =
      release !== this.order.release || JSON.stringify(spec) !== JSON.stringify(this.order.spec);
    this.order = order;
    if (changed && !this.#drain) this.#process?.send({ type: 'spec', spec, release });
    if (order.stop) this.stop();
  }

  setRoutes(routes: Route[]): void {
    if (JSON.stringify(routes) === JSON.stringify(this.#routes)) return;
    this.#routes = routes;
    this.#process?.send({ type: 'routes', routes });
  }

  /** Masks these in whatever the replica writes or reports from now on. */
  hide(secrets: readonly string[]): void {
    this.#log.hide(secrets);
  }

  /** Drains a replica that runs, and kills one that is still starting. */
  stop(reason: ExitReason = 'stopped', message = ''): void {
    const { state } = this.report;
    if (state === 'STOPPING' || state === 'EXITED') return;
    this.#noteCause(reason, message);
    this.report.state = 'STOPPING';
    this.around.onNews();
    if (!this.#process) this.#finish();
    else if (state === 'STARTING') this.#process.kill();
    else {
      const limitMs = drainLimitMs(this.order.spec);
      this.#drain = new Drain(this.#process, limitMs, (text) => this.#log.write('warn', text));
      // A replica of the first release would wait for its calls without end.
      if (this.version === FIRST_VERSION) this.hurry('it was told to stop');
    }
  }

  /** Keeps a drain that is under way from waiting for long calls. See `Drain.hurry`. */
  hurry(since: string): void {
    if (this.#process) this.#drain?.hurry(since);
  }

  /** Call it every `REPLICA_REPORT_PERIOD_MS`. */
  checkResponsive(): void {
    const isWatched = this.#drain
      ? !this.#drain.isBounded
      : this.report.state === 'RUNNING' && !this.around.launch.inspect;
    if (!isWatched || !this.#liveness.tick(this.order.spec.healthCheckTimeoutMs)) return;
    const { silentMs } = this.#liveness;
    this.#fail('stuck', `Its event loop was blocked for ${silentMs} ms, past every deadline`);
    this.#process?.kill();
  }

  get #starting(): boolean {
    return this.report.state === 'STARTING';
  }

  readonly #showProgress = (message: string): void => {
    if (this.#starting) this.report.message = message;
  };

  /** Runs one process to its exit, and resolves with how it ended. */
  async #run(): Promise<string> {
    const { around, order } = this;
    const projectFolder = await around.releases.prepare(order.build.source, this.#showProgress);
    const turn = around.starts.join(`${order.application}/${order.spec.name}`);
    this.#turn = turn;
    try {
      if (!turn.granted) this.#showProgress('waiting for its turn to start');
      if (this.#starting) await turn.ready;
      return this.#starting ? await this.#runProcess(projectFolder, turn) : '';
    } finally {
      turn.end();
    }
  }

  async #runProcess(projectFolder: string, turn: Turn): Promise<string> {
    const env = await this.around.environments.of(this.order);
    if (!this.#starting) return '';
    const { order, around } = this;
    const child = await ReplicaProcess.fork({
      birth: { projectFolder, module: order.build.module, env },
      output: this.#log,
      reaper: around.reaper,
      spare: around.spare,
      onMessage: (message) => {
        if (message.type === 'find_python') void this.#findPython(projectFolder, env);
        else this.#receive(message);
      },
    });
    this.#process = child;
    void child.ended.then(around.transport.vouch(order.id));
    Object.assign(this.report, { pid: child.pid, message: '' });
    around.onNews();
    const agentVersion = installation().version;
    const launch = { ...around.launch, order, projectFolder, routes: this.#routes, agentVersion };
    const secrets = order.spec.jobs && this.#log.secrets;
    child.send({ type: 'launch', launch: { ...launch, secrets, findsPython: true } });

    const stopWatchingCpu = whenOffCpu(child.pid, turn.end);
    const { startupTimeoutMs } = order.spec;
    this.#startupTimer = setTimeout(() => {
      if (!this.#starting || around.launch.inspect) return;
      if (this.#firstPythonSearch === 'under way') return;
      this.stop('start_failed', `It was not ready within startupTimeoutMs (${startupTimeoutMs})`);
    }, startupTimeoutMs);
    const ending = await child.ended;
    stopWatchingCpu();
    clearTimeout(this.#startupTimer);
    this.#process = undefined;
    return ending;
  }

  /**
   * An install has a time limit of its own, so `startupTimeoutMs` runs from the answer. Only from
   * the first, or a `setup()` that tries again and again would never be stopped.
   */
  async #findPython(projectFolder: string, env: NodeJS.ProcessEnv): Promise<void> {
    const isFirst = !this.#firstPythonSearch;
    this.#firstPythonSearch ??= 'under way';
    const { findPython } = await import('./python/find-python.js');
    const answer = await findPython(this.around, {
      source: this.order.build.source,
      projectFolder,
      env,
      onProgress: this.#showProgress,
      warn: (text) => this.#log.write('warn', text),
    });
    this.#firstPythonSearch = 'over';
    this.#showProgress('');
    if (isFirst && this.#starting) this.#startupTimer?.refresh();
    this.#process?.send(answer);
  }

  /** A replica may be of a later version than its agent, so unknown messages are ignored. */
  #receive(message: FromReplica): void {
    this.#liveness.heard(message);
    if (message.type === 'vitals') this.#takeVitals(message);
    else if (message.type === 'tearing_down') this.#drain?.tearDownBegan();
    else if (message.type === 'ready' && this.#starting) {
      this.version = message.version ?? FIRST_VERSION;
      this.#turn?.end();
      this.report.state = 'RUNNING';
      this.around.onNews();
    } else if (message.type === 'failing' && this.#starting) {
      this.stop('start_failed', message.message);
    } else if (message.type === 'failing') this.#fail(message.reason, message.message);
  }

  #takeVitals({ ongoing, waiting, usage, configured, demand, series }: ReplicaVitals): void {
    const { report, around } = this;
    const beganQueueing = hasQueue(demand) && !hasQueue(this.demand);
    if (beganQueueing || configured?.hash !== report.configured?.hash) around.onNews();
    if (configured?.error) configured.error = this.#log.forOperators(configured.error);
    Object.assign(report, { ongoing, waiting, usage, configured });
    this.demand = demand;
    around.onSeries(report.id, series);
  }

  #fail(reason: ExitReason, message: string): void {
    // A replica that is draining already keeps its cause in status, so only the log gets this one.
    if (this.#drain) this.#log.write('error', message);
    this.stop(reason, message);
    this.hurry('it failed');
  }

  /** Keeps only the first cause: a kill that follows a failure is not why the replica went. */
  #noteCause(reason: ExitReason, message: string): void {
    if (this.report.exitReason) return;
    this.report.exitReason = reason;
    this.report.message = this.#log.forOperators(message);
    // The log has the replica's last output already.
    if (reason !== 'stopped') this.#log.write('error', message.replace(/ Its last output:.*/s, ''));
  }

  #finish(): void {
    this.#turn?.end();
    this.#drain?.close();
    this.#drain = undefined;
    Object.assign(this.report, { state: 'EXITED', ongoing: 0, waiting: 0 });
    this.demand = [];
    this.#exited.resolve();
    this.around.onNews();
  }
}

function hasQueue(demand: readonly Demand[]): boolean {
  return demand.some(({ queued }) => queued > 0);
}
