import type { DeploymentOptions as Settings } from '@troupe/protocol/control/options';
import type { Handle } from './handle.js';
import { mark } from './marks.js';
import type { Middleware } from './middleware.js';

export interface DeploymentOptions extends Settings {
  /** Runs in order around every request from outside. Only the ingress may have any. */
  middleware?: readonly Middleware[];
}

declare const served: unique symbol;

/** A deployment with its constructor arguments. Export one, or pass it to another's `bind`. */
export interface Application<Served = unknown> {
  /** Carries the type only. */
  readonly [served]: Served;
}

/** Where a constructor takes a `Handle<T>`, `bind` takes the bound deployment of `T`. */
type Bindable<Argument> = Argument extends { $with(options: never): Handle<infer Served> }
  ? Application<Served extends (...args: never[]) => unknown ? { call: Served } : Served>
  : Argument extends (...args: never[]) => unknown
    ? Argument
    : Argument extends object
      ? Argument | { [Key in keyof Argument]: Bindable<Argument[Key]> }
      : Argument;

export interface Deployment<Served, Args extends unknown[]> {
  /** Bound deployments among the arguments, also in arrays and plain objects, become handles. */
  bind(...args: { [Index in keyof Args]: Bindable<Args[Index]> }): Application<Served>;
}

/** Declares a class whose instances are served by replica processes. */
export function deployment<Served extends object, Args extends unknown[]>(
  target: new (...args: Args) => Served,
  options?: DeploymentOptions,
): Deployment<Served, Args>;
/** Declares a function, served as a class whose only method is `call`. */
export function deployment<Call extends (...args: never[]) => unknown>(
  target: Call,
  options?: DeploymentOptions,
): Deployment<{ call: Call }, []>;
export function deployment(
  target: object,
  options: DeploymentOptions = {},
): Deployment<unknown, unknown[]> {
  if (typeof target !== 'function') {
    throw new TypeError(`deployment() takes a class or a function, not ${typeof target}.`);
  }
  const bind = (...args: unknown[]): Application =>
    mark({}, 'binding', { target, options, args }) as Application;
  return mark({ bind }, 'deployment', true);
}
