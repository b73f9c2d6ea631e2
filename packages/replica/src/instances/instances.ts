import type { DeploymentSpec } from '@troupe/protocol/control/application';
import type { Route } from '@troupe/protocol/control/routes';
import type { ServeError } from '@troupe/shared/errors/serve-error';
import type { Recorder } from '@troupe/shared/metrics/recorder';
import type { Store } from '@troupe/store/store';
import type { Invocation } from '../calls/invocation.js';
import type { Hook } from '../calls/methods.js';
import type { ScopeHome } from '../calls/work-scope.js';
import type { Reply } from '../output/reply.js';

/** The use of one instance by one call. */
export interface Checkout {
  readonly instance: object;
  /** Sees the reply before any of it is sent, and gives the one to send. */
  guard?(reply: Reply): Reply;
  /** Called when the call has succeeded, before its reply or its stream's end. It may still fail it. */
  commit?(): Promise<void>;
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
  /** The latest route of this very deployment. Only actors have one. */
  readonly ownRoute: Route | undefined;
  readonly recorder: Recorder;
  /** Opened on first use. */
  store(): Promise<Store>;
  /** Both run in a scope of their own, with this key, which no caller can cancel. */
  construct(key?: string): object;
  runHook(instance: object, hook: Hook, key?: string, ...args: unknown[]): Promise<void>;
}
