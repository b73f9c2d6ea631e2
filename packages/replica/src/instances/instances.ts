import type { DeploymentSpec } from '@troupe/protocol/control/application';
import type { Route } from '@troupe/protocol/control/routes';
import type { ServeError } from '@troupe/shared/errors/serve-error';
import type { Recorder } from '@troupe/shared/metrics/recorder';
import type { Unlock } from '@troupe/store/jobs/job-store';
import type { Store } from '@troupe/store/store';
import type { Invocation } from '../calls/invocation.js';
import type { Hook, ResolvedMethod } from '../calls/methods.js';
import type { ScopeHome } from '../calls/work-scope.js';
import type { Reply } from '../output/reply.js';

/** Takes the place of `Store.unlock`, for an actor's commit that carries more than its state. */
export type Unlocker = (unlock: Unlock) => Promise<boolean>;

/** The use of one instance by one call. */
export interface Checkout {
  readonly instance: object;
  /** What to call, where that is not the instance's method of the query's name. */
  readonly method?: ResolvedMethod | undefined;
  /** Sees the reply before any of it is sent, and gives the one to send. */
  guard?(reply: Reply): Reply | Promise<Reply>;
  /** Called when the call has succeeded, before its reply or its stream's end. It may still fail it. */
  commit?(unlockWith?: Unlocker): Promise<void>;
  /** Called when the call has failed, before it says so. An error given here is sent instead. */
  rollBack?(): Promise<ServeError | undefined>;
  /** Always called, and last. */
  release?(): void;
}

/** The instances of the user's class in one replica: just one, or one for each key. */
export interface Instances {
  /** An instance whose methods stand for all. */
  readonly sample: object;
  /** Runs `setup()` and `reconfigure()` where there is an instance from the start. */
  start(): Promise<void>;
  acquire(invocation: Invocation): Checkout | Promise<Checkout>;
  /** Each runs that hook on every loaded instance, and rejects if one throws. */
  reconfigure(userConfig: unknown): Promise<void>;
  checkHealth(): Promise<void>;
  teardown(): Promise<void>;
}

/** What the replica offers to its `Instances`. */
export interface InstanceHost extends ScopeHome {
  /** The latest: `userConfig` and the limits can change while the replica runs. */
  readonly spec: DeploymentSpec;
  /** The latest route of this very deployment. Only actors and those with jobs have one. */
  readonly ownRoute: Route | undefined;
  readonly recorder: Recorder;
  /** Opened on first use. */
  store(): Promise<Store>;
  /** Both run in a scope of their own, with this key, which no caller can cancel. */
  construct(key?: string): object;
  runHook(instance: object, hook: Hook, key?: string, ...args: unknown[]): Promise<void>;
  /** Unset until the application first calls `python()`. */
  readonly python: { release(instance: object, key?: string): Promise<void> } | undefined;
}
