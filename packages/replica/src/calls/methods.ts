import type { Query } from '@troupe/protocol/call/query';
import { markOf, type StreamMark } from '@troupe/sdk/marks';
import type { Schema } from '@troupe/sdk/schema';
import { ServeError } from '@troupe/shared/errors/serve-error';

export type Method = (...args: never[]) => unknown;

export interface ResolvedMethod {
  handler: Method;
  input?: Schema | undefined;
  output?: Schema | undefined;
  /** Set where `input` is an `io.stream()`. */
  inputStream?: StreamMark | undefined;
  /** It takes the HTTP request as a whole: a mounted `fetch` application. */
  mounted?: boolean;
}

const HOOKS = ['setup', 'reconfigure', 'checkHealth', 'teardown'] as const;
export type Hook = (typeof HOOKS)[number];

const NOT_METHODS = new Set<string>([...HOOKS, ...Object.getOwnPropertyNames(Object.prototype)]);

/** The methods and function fields that a handle can reach. Getters are not run. */
export function methodsOf(instance: object): Map<string, Method> {
  const methods = new Map<string, Method>();
  for (let holder = instance; holder; holder = Object.getPrototypeOf(holder)) {
    for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(holder))) {
      if (typeof value !== 'function' || NOT_METHODS.has(name) || methods.has(name)) continue;
      methods.set(name, value);
    }
  }
  return methods;
}

/** The function inside an `api()`, such as one that `batch()` or `job()` made. Any other as it is. */
export function unwrapApi(method: Method): Method {
  return markOf(method, 'api')?.handler ?? method;
}

/** The proxy has checked too, but its routes may be another release's, and this is the guard. */
export function resolveMethod(
  instance: object,
  { method: name, origin, verb, inputs }: Query,
): ResolvedMethod {
  const method: unknown = NOT_METHODS.has(name) ? undefined : Reflect.get(instance, name);
  if (typeof method === 'function') {
    const api = markOf(method, 'api');
    if (api && !inputs && verb !== undefined && verb !== 'POST' && name !== 'call') {
      throw new ServeError(405, `Use POST for ${name}.`);
    }
    if (api) return api;
    if (origin === 'handle' || name === 'call') return { handler: method as Method };
    if (origin === 'http' && name === 'fetch') return { handler: method as Method, mounted: true };
  }
  if (origin !== 'handle') throw new ServeError(404, `The application has no "${name}".`);
  const known = [...methodsOf(instance).keys()].join(', ') || 'none';
  throw new TypeError(`There is no method "${name}" for a handle to call. There are: ${known}.`);
}

/** Sync or async, a method gives a promise, and what it throws becomes a rejection. */
export function syncToAsync(method: Method, instance: object, args: unknown[]): Promise<unknown> {
  try {
    return Promise.resolve(Reflect.apply(method, instance, args));
  } catch (error) {
    return Promise.reject(error);
  }
}
