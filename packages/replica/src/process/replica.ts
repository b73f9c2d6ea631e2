import type { FromReplica, Launch } from '@troupe/protocol/agent/messages';
import type { DeploymentSpec } from '@troupe/protocol/control/application';
import type { ReplicaReport } from '@troupe/protocol/control/messages';
import type { Route } from '@troupe/protocol/control/routes';
import { Routers } from '@troupe/router/routers';
import { finishesWithin } from '@troupe/shared/async/deferred';
import { shortHash } from '@troupe/shared/bytes/hash';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import type { Logger } from '@troupe/shared/log/logger';
import { installation } from '@troupe/shared/process/installation';
import { linkSeries } from '@troupe/transport/link-series';
import type { Transport } from '@troupe/transport/transport';
import { CallServer } from '../calls/call-server.js';
import { Scheduler } from '../calls/scheduler.js';
import type { Instances } from '../instances/instances.js';
import { makeInstances } from '../instances/make-instances.js';
import type { ReplicaJobs } from '../jobs/replica-jobs.js';
import { describeUserError } from '../loading/describe-error.js';
import type { Graph } from '../loading/graph.js';
import type { InterpreterNews } from '../python/python-host.js';
import { watchHealth } from './health.js';
import { refuseIfOverMemory } from './memory-limit.js';
import { ReplicaHost } from './replica-host.js';
import { Vitals } from './vitals.js';
import { waitForCalls } from './wait-for-calls.js';

const LAST_WORDS_TIMEOUT_MS = 400;
/** Time for the store to come back, if it is away when a replica's last jobs end. */
const SAVE_JOBS_MS = 15_000;

/** One loaded deployment, from its constructor to its `teardown()`. */
export class Replica {
  readonly #routers: Routers;
  readonly #host: ReplicaHost;
  readonly #instances: Instances;
  readonly #server: CallServer;
  readonly #vitals: Vitals;
  #configured: NonNullable<ReplicaReport['configured']>;
  /** Start-up, then each change of `userConfig`: hooks never overlap. */
  #lifecycle: Promise<void> = Promise.resolve();

  constructor(
    launch: Launch,
    graph: Graph,
    private readonly transport: Transport,
    private readonly log: Logger,
    private readonly tell: (message: FromReplica) => void,
    /** Loaded only for an application that has jobs. */
    Jobs?: typeof ReplicaJobs,
  ) {
    const { spec } = launch.order;
    const blueprint = graph.deployments.get(spec.name);
    if (!blueprint) throw new OperatorError(`The module no longer has a deployment ${spec.name}.`);
    const scheduler = new Scheduler(
      () => this.#host.spec.maxOngoingRequests,
      (invocation) => this.#server.start(invocation),
    );
    const routers = new Routers(
      transport,
      () => setImmediate(() => this.#vitals.report()),
      (route) => route.deployment,
    );
    this.#routers = routers;
    const onLoadsChanged = (): void => this.#vitals.report();
    this.#host = new ReplicaHost({
      launch,
      blueprint,
      transport,
      routers,
      scheduler,
      log,
      tell,
      onLoadsChanged,
    });
    this.#configured = { hash: shortHash(spec.userConfig) };
    const jobs = Jobs && new Jobs(this.#host, launch.secrets ?? []);
    this.#host.jobs = jobs;
    this.#instances = makeInstances(this.#host);
    this.#vitals = new Vitals(
      {
        host: this.#host,
        routers,
        invocations: () => this.#server.invocations,
        running: () => scheduler.running,
        configured: () => this.#configured,
        links: () => (spec.dependencies.length > 0 ? linkSeries(transport) : []),
      },
      tell,
    );
    this.#server = new CallServer(
      this.#host,
      jobs ?? this.#instances,
      this.#instances.sample,
      scheduler,
      (deadline) => this.#vitals.announceDeadline(deadline),
    );
    jobs?.attach(this.#instances, this.#server);
  }

  async start(): Promise<void> {
    this.#lifecycle = this.#instances.start();
    await this.#lifecycle;
    await refuseIfOverMemory(this.#host);
    await this.transport.listen(this.#host.replicaId, this.#server.accept.bind(this.#server));
    this.#vitals.report();
    this.tell({ type: 'ready', version: installation().version });
    void watchHealth(this.#host, this.#instances, this.#server).then((verdict) => {
      if (verdict) this.tell({ type: 'failing', ...verdict });
      // A drain would only keep its other calls waiting.
      if (this.#host.python?.isStuck) this.#host.python.process?.abort();
    });
  }

  setRoutes(routes: readonly Route[]): void {
    const { deployment, spec } = this.#host;
    this.#host.ownRoute = routes.find((route) => route.deployment === deployment);
    this.#host.jobs?.followRoute();
    this.#routers.update(routes.filter((route) => spec.dependencies.includes(route.deployment)));
  }

  hearOfPython(news: InterpreterNews): void {
    this.#host.python?.hear(news);
  }

  setSpec(spec: DeploymentSpec, release: string = this.#host.release): void {
    this.#host.spec = spec;
    this.#host.release = release;
    this.#lifecycle = this.#lifecycle.then(
      () => this.#reconfigure(),
      () => {},
    );
  }

  /**
   * Refuses new calls, finishes the rest, and tears down. `cut` resolves, with the cause, if the
   * agent will wait no longer.
   */
  async drain(cut: Promise<string>): Promise<void> {
    const { jobs } = this.#host;
    this.#server.draining = true;
    jobs?.drain();
    const waited = waitForCalls(this.#server, this.#routers, this.#host.spec);
    const cause = await Promise.race([cut, waited]);
    this.#cutShort(cause ?? 'its replica has stopped, and had waited for it as long as it may');
    if (cause === undefined)
      await Promise.race([cut, Promise.all([this.#tearDown(), jobs?.flush(SAVE_JOBS_MS)])]);
    await jobs?.flush(LAST_WORDS_TIMEOUT_MS);
    await finishesWithin(this.#vitals.collect(), LAST_WORDS_TIMEOUT_MS);
    this.#vitals.report();
  }

  #cutShort(cause: string): void {
    const { length } = this.#routers.calls;
    if (length > 0) this.log.warn(`Leaving ${length} of its own calls unanswered: ${cause}`);
    this.#server.cutShort(cause);
  }

  async #tearDown(): Promise<void> {
    this.tell({ type: 'tearing_down' });
    await this.#lifecycle;
    await this.#instances.teardown().catch((error: unknown) => {
      this.log.error(`teardown() threw: ${describeUserError(error)}`);
    });
    await this.#host.python?.stop();
  }

  async #reconfigure(): Promise<void> {
    const { userConfig, startupTimeoutMs } = this.#host.spec;
    const hash = shortHash(userConfig);
    if (hash === this.#configured.hash) return;
    try {
      const applying =
        userConfig === undefined ? undefined : this.#instances.reconfigure(userConfig);
      if (applying && !(await finishesWithin(applying, startupTimeoutMs))) {
        throw new OperatorError(`it did not finish within ${startupTimeoutMs} ms`);
      }
      this.#configured = { hash };
    } catch (thrown) {
      const error = `reconfigure() failed: ${describeUserError(thrown)}`;
      this.#configured = { hash, error };
      this.log.error(error);
    }
    this.#vitals.report();
  }
}
