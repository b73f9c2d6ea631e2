import type { DeploymentOptions } from '@troupe/protocol/control/options';
import { type BindingMark, markOf } from '@troupe/sdk/marks';
import type { Middleware } from '@troupe/sdk/middleware';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { separateMiddleware } from '../middleware/separate-middleware.js';

/** One deployment of a loaded application. */
export interface Blueprint {
  name: string;
  /** Plain data: `middleware` has been taken out. */
  options: DeploymentOptions;
  middleware: readonly Middleware[] | undefined;
  dependencies: string[];
  construct(handleTo: (deployment: string) => object): object;
}

export interface Graph {
  ingress: string;
  deployments: Map<string, Blueprint>;
}

export function readGraph(ingress: object): Graph {
  const deployments = new Map<string, Blueprint>();
  // A Set's iteration takes in what is added on the way.
  const bound = new Set([ingress]);
  for (const application of bound) {
    const binding = markOf(application, 'binding') as BindingMark;
    const name = nameOf(application);
    if (deployments.has(name)) {
      throw new OperatorError(
        `Two deployments are named "${name}". Bind it once and pass that value to both ` +
          'callers, or give each its own `name` option.',
      );
    }
    if (!isClass(binding.target) && binding.args.length > 0) {
      throw new OperatorError(`${name} is a function, so its bind() takes no arguments.`);
    }
    const callees = findBound(binding.args, new Set());
    for (const callee of callees) bound.add(callee);
    deployments.set(name, {
      name,
      ...separateMiddleware(binding.options, name, nameOf(ingress)),
      dependencies: callees.map(nameOf),
      construct: (handleTo) => construct(binding, handleTo),
    });
  }
  return { ingress: nameOf(ingress), deployments };
}

function nameOf(application: object): string {
  const { target, options } = markOf(application, 'binding') as BindingMark;
  const named = markOf(target, 'api')?.handler ?? target;
  const name = options?.name ?? (markOf(named, 'batch') ? '' : (named as { name: string }).name);
  if (name) return name;
  throw new OperatorError("A deployment has no name. Give it one: deployment(fn, { name: 'X' }).");
}

/** Code compiled for old targets makes its classes from functions with a prototype. */
function isClass(target: object): target is new (...args: unknown[]) => object {
  const { prototype } = target as { prototype?: object };
  return /^class\b/.test(String(target)) || Object.keys(prototype ?? {}).length > 0;
}

function isContainer(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  return Array.isArray(value) || [Object.prototype, null].includes(Object.getPrototypeOf(value));
}

function findBound(value: unknown, seen: Set<unknown>): object[] {
  if (!isContainer(value) || seen.has(value)) return [];
  seen.add(value);
  if (markOf(value, 'binding')) return [value];
  if (markOf(value, 'deployment')) {
    throw new OperatorError(
      'An argument of bind() is a deployment that is not bound: add .bind().',
    );
  }
  return Object.values(value).flatMap((child) => findBound(child, seen));
}

function construct({ target, args }: BindingMark, handleTo: (name: string) => object): object {
  if (!isClass(target)) return { call: target };
  const copies = new Map<unknown, unknown>();
  // Only what holds a deployment is copied. Any other argument keeps its identity.
  const withHandles = (value: unknown): unknown => {
    if (!isContainer(value)) return value;
    if (markOf(value, 'binding')) return handleTo(nameOf(value));
    if (copies.has(value)) return copies.get(value);
    if (findBound(value, new Set()).length === 0) return value;
    const copy = Array.isArray(value) ? [] : Object.create(Object.getPrototypeOf(value));
    copies.set(value, copy);
    for (const [key, child] of Object.entries(value)) copy[key] = withHandles(child);
    return copy;
  };
  return new target(...args.map(withHandles));
}
