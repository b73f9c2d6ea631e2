import type { FromReplica, Launch } from '@troupe/protocol/agent/messages';
import { chooseRequestId } from '@troupe/protocol/call/request-id';
import type { DeploymentSpec } from '@troupe/protocol/control/application';
import type { Route } from '@troupe/protocol/control/routes';
import { makeHandle, type Watches } from '@troupe/router/handle';
import type { Router } from '@troupe/router/router';
import type { Routers } from '@troupe/router/routers';
import type { Middleware } from '@troupe/sdk/middleware';
import { scopeStorage } from '@troupe/sdk/scope';
import type { Logger } from '@troupe/shared/log/logger';
import { Recorder } from '@troupe/shared/metrics/recorder';
import { openStore } from '@troupe/store/open-store';
import type { Store } from '@troupe/store/store';
import type { Transport } from '@troupe/transport/transport';
import { ReplicaBatchHost } from '../calls/batch-host.js';
import type { Hook } from '../calls/methods.js';
import type { Scheduler } from '../calls/scheduler.js';
import { WorkScope } from '../calls/work-scope.js';
import type { InstanceHost } from '../instances/instances.js';
import type { ReplicaJobs } from '../jobs/replica-jobs.js';
import type { Blueprint } from '../loading/graph.js';
import type { PythonHost } from '../python/python-host.js';

export interface HostParts {
  launch: Launch;
  blueprint: Blueprint;
  transport: Transport;
  routers: Routers;
  scheduler: Scheduler;
  log: Logger;
  tell(message: FromReplica): void;
  onLoadsChanged(): void;
}

/** Makes instances of the user's class, with live handles, and runs their hooks. */
export class ReplicaHost implements InstanceHost {
  readonly application: string;
  readonly deployment: string;
  readonly replicaId: string;
  readonly log: Logger;
  readonly recorder = new Recorder();
  readonly batchHost: ReplicaBatchHost;
  readonly middleware: readonly Middleware[] | undefined;
  spec: DeploymentSpec;
  /** Empty under a controller that is too old to say. */
  release: string;
  ownRoute: Route | undefined;
  /** The running hooks that may be loading a model, and so may block for `startupTimeoutMs`. */
  readonly loads = new Set<{ deadline: number }>();
  /** Only in an application that has jobs. */
  jobs: ReplicaJobs | undefined;
  python: PythonHost | undefined;
  #store: Promise<Store> | undefined;
  #watches: Promise<Watches> | undefined;

  constructor(private readonly parts: HostParts) {
    const { id, application, spec, release = '' } = parts.launch.order;
    this.application = application;
    this.deployment = spec.name;
    this.replicaId = id;
    this.spec = spec;
    this.release = release;
    this.middleware = parts.blueprint.middleware;
    this.log = parts.log;
    this.batchHost = new ReplicaBatchHost(this, parts.scheduler);
  }

  store(): Promise<Store> {
    const { launch, transport, log } = this.parts;
    this.#store ??= openStore(launch.store, transport, log).catch((error: unknown) => {
      this.#store = undefined;
      throw error;
    });
    return this.#store;
  }

  async makePython(target: string, options: object, caller: WorkScope): Promise<object> {
    const { PythonHost } = await import('../python/python-host.js');
    this.python ??= new PythonHost(this, this.parts.launch, this.parts.tell);
    return this.python.make(target, options, caller);
  }

  watches(): Promise<Watches> {
    this.#watches ??= import('../watch/watches.js').then(
      ({ Watches }) => new Watches(() => this.store(), this.log),
    );
    return this.#watches;
  }

  construct(key?: string): object {
    const { blueprint, routers } = this.parts;
    const handleTo = (deployment: string): object =>
      makeHandle({
        deployment,
        router: () => routers.get(deployment) as Router,
        caller: () => scopeStorage.getStore() as WorkScope | undefined,
        submitJob: this.jobs?.submitThrough.bind(this.jobs),
        watches: () => this.watches(),
      });
    const instance = scopeStorage.run(this.#ownScope('constructor', key), () =>
      blueprint.construct(handleTo),
    );
    this.batchHost.learnNames(instance);
    this.jobs?.learnNames(instance, key);
    return instance;
  }

  async runHook(instance: object, hook: Hook, key?: string, ...args: unknown[]): Promise<void> {
    const implementation: unknown = Reflect.get(instance, hook);
    if (typeof implementation !== 'function') return;
    const load = { deadline: performance.now() + this.spec.startupTimeoutMs };
    const scope = this.#ownScope(hook, key);
    scope.instance = instance;
    // Actors load by the thousand, and hold no models, so their calls' deadlines cover them.
    if ((hook === 'setup' || hook === 'reconfigure') && !this.spec.actor) {
      scope.loadDeadline = load.deadline;
      this.loads.add(load);
      this.parts.onLoadsChanged();
    }
    try {
      await scopeStorage.run(scope, () => Reflect.apply(implementation, instance, args));
    } finally {
      if (this.loads.delete(load)) this.parts.onLoadsChanged();
    }
  }

  #ownScope(method: string, key: string | undefined): WorkScope {
    const scope = new WorkScope(this, { requestId: chooseRequestId(), method, headers: '', key });
    // An actor's setup() runs while a call holds its key, so a handle call from it back to that key
    // has to be refused as a deadlock too.
    scope.heldActors = (scopeStorage.getStore() as WorkScope | undefined)?.heldActors;
    return scope;
  }
}
