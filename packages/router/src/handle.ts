import type { Route } from '@troupe/protocol/control/routes';
import { type Caller, type CallSettings, startHandleCall } from './handle-call.js';
import type { Router } from './router.js';

export interface Watches {
  open(route: Route, settings: CallSettings): AsyncIterableIterator<unknown>;
}

export interface HandleTarget {
  deployment: string;
  /** Throws where calls cannot be made. */
  router(): Router;
  caller(): Caller | undefined;
  /** Submits the call as a job, if the method is a job field. */
  submitJob?(
    route: Route,
    method: string,
    args: unknown[],
    settings: CallSettings,
  ): Promise<unknown> | undefined;
  /** Loads what follows the state of actors. */
  watches(): Promise<Watches>;
}

/** An object on which any name is a method of the target. */
export function makeHandle(target: HandleTarget, settings: CallSettings = {}): object {
  const $with = (added: CallSettings): object =>
    makeHandle(target, { ...settings, ...checkSettings(added) });
  const methods = new Map<string, unknown>();
  return new Proxy(Object.create({ [Symbol.toStringTag]: `Handle<${target.deployment}>` }), {
    get(_empty, name) {
      if (name === '$with') return $with;
      if (name === '$watch') return () => watch(target, settings);
      // So that awaiting, logging or serializing a handle calls nothing.
      if (typeof name === 'symbol' || name === 'then' || name === 'toJSON' || name[0] === '$') {
        return undefined;
      }
      if (name in Object.prototype) return Reflect.get(Object.prototype, name);
      if (!methods.has(name)) {
        methods.set(name, (...args: unknown[]) => {
          const router = target.router();
          return (
            target.submitJob?.(router.route, name, args, settings) ??
            awaitableAndIterable(startHandleCall(router, name, args, settings, target.caller()))
          );
        });
      }
      return methods.get(name);
    },
    // An own function makes the codec refuse a handle by name, and not send an empty object.
    ownKeys: () => ['$with'],
    getOwnPropertyDescriptor: (_empty, name) =>
      name === '$with' ? { value: $with, enumerable: true, configurable: true } : undefined,
  });
}

function watch(target: HandleTarget, settings: CallSettings): AsyncIterableIterator<unknown> {
  const { route } = target.router();
  const value = target.watches().then((all) => all.open(route, settings));
  const abort = (): void => void value.then((watcher) => watcher.return?.()).catch(() => {});
  return iterate({ value, abort });
}

function checkSettings(settings: CallSettings): CallSettings {
  const { timeoutMs, signal, key, detached, ...unknown } = settings;
  const refuse = (problem: string): never => {
    throw new TypeError(`$with(): ${problem}.`);
  };
  for (const name of Object.keys(unknown)) {
    refuse(`"${name}" is not one of timeoutMs, signal, key and detached`);
  }
  if (timeoutMs !== undefined && !(typeof timeoutMs === 'number' && timeoutMs >= 0)) {
    refuse('timeoutMs must be a number of milliseconds');
  }
  if (signal !== undefined && !(signal instanceof AbortSignal)) refuse('signal is no AbortSignal');
  if (key !== undefined && typeof key !== 'string') refuse('key must be a string');
  return settings;
}

interface PendingValue {
  value: Promise<unknown>;
  abort(reason: Error): void;
}

/** The caller cannot know yet whether the method streams, so the result serves both ways. */
export function awaitableAndIterable(
  pending: PendingValue,
): Promise<unknown> & AsyncIterable<unknown> {
  const result = pending.value as Promise<unknown> & AsyncIterable<unknown>;
  result[Symbol.asyncIterator] = () => iterate(pending);
  return result;
}

function iterate(pending: PendingValue): AsyncIterableIterator<unknown> {
  let source: AsyncIterator<unknown> | undefined;
  const opened = pending.value.then((value) => {
    const iterable = Symbol.asyncIterator in Object(value) ? value : once(value);
    source = (iterable as AsyncIterable<unknown>)[Symbol.asyncIterator]();
    return source;
  });
  opened.catch(() => {});
  return {
    next: () => source?.next() ?? opened.then((iterator) => iterator.next()),
    async return() {
      if (source) await source.return?.();
      else pending.abort(new DOMException('The caller stopped reading.', 'AbortError'));
      return { done: true, value: undefined };
    },
    [Symbol.asyncIterator]() {
      return this;
    },
  };
}

async function* once(value: unknown): AsyncGenerator<unknown> {
  yield value;
}
