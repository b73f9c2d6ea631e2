import { isDeepStrictEqual } from 'node:util';
import { scopeStorage } from '@troupe/sdk/scope';
import { finishesWithin } from '@troupe/shared/async/deferred';
import { ServeError } from '@troupe/shared/errors/serve-error';
import { toError } from '@troupe/shared/errors/thrown';
import { METRICS } from '@troupe/shared/metrics/catalogue';
import type { Counter, Gauge } from '@troupe/shared/metrics/recorder';
import type { Hook } from '../calls/methods.js';
import type { InstanceHost } from './instances.js';

interface Resident {
  loaded: Promise<object>;
  /** Set once it is loaded. */
  instance?: object;
  /** Settles when the hooks that were asked of it have ended, so that `teardown()` comes last. */
  hooks?: Promise<unknown> | undefined;
}

/** What the owner of an instance does to it while it loads. Either may throw, which fails the load. */
export interface LoadSteps {
  afterConstructor(instance: object): void;
  /** After `setup()`, and after each `reconfigure()`. */
  afterHook(instance: object): void;
}

/** Runs work that belongs to no request, though one may have set it off. */
export function outsideRequests<Result>(work: () => Result): Result {
  return scopeStorage.run(undefined as never, work);
}

/**
 * The life of each key's instance: constructor, hooks and metrics. Which keys to hold is for its
 * owner to say. A key's new instance is not made until its old one has been torn down.
 */
export class Residents {
  readonly #residents = new Map<string, Resident>();
  readonly #unloading = new Map<string, Promise<void>>();
  readonly #metrics: { instances: Gauge; loaded: Counter; failed: Counter; evictions: Counter };

  constructor(private readonly host: InstanceHost) {
    const { application, deployment, recorder } = host;
    const labels = { application, deployment };
    this.#metrics = {
      instances: recorder.gauge(METRICS.keyedInstances, labels),
      loaded: recorder.counter(METRICS.keyedLoads, { ...labels, outcome: 'loaded' }),
      failed: recorder.counter(METRICS.keyedLoads, { ...labels, outcome: 'failed' }),
      evictions: recorder.counter(METRICS.keyedEvictions, labels),
    };
  }

  /** A load that fails leaves nothing here. */
  load(key: string, steps?: LoadSteps): Promise<object> {
    const resident: Resident = {
      loaded: this.#loadInTime(key, steps).then(
        (instance) => {
          resident.instance = instance;
          this.#metrics.loaded.inc();
          this.#metrics.instances.inc();
          return instance;
        },
        (error: unknown) => {
          if (this.#residents.get(key) === resident) this.#residents.delete(key);
          this.#metrics.failed.inc();
          throw error;
        },
      ),
    };
    this.#residents.set(key, resident);
    return resident.loaded;
  }

  /** Never rejects. */
  evict(key: string): Promise<void> {
    if (this.#residents.has(key)) this.#metrics.evictions.inc();
    return this.#unload(key);
  }

  /** Runs a hook on every loaded instance, and rejects if one throws. */
  async runHook(hook: Hook, ...args: unknown[]): Promise<void> {
    const runs: Promise<void>[] = [];
    for (const [key, resident] of this.#residents) {
      const { instance, hooks } = resident;
      if (!instance || !(hook in instance)) continue;
      const run = this.host.runHook(instance, hook, key, ...args);
      resident.hooks = Promise.allSettled([hooks, run]).then(() => {});
      runs.push(run);
    }
    for (const result of await Promise.allSettled(runs)) {
      if (result.status === 'rejected') throw result.reason;
    }
  }

  async unloadAll(): Promise<void> {
    for (const key of this.#residents.keys()) void this.#unload(key);
    await Promise.all(this.#unloading.values());
  }

  async #loadInTime(key: string, steps?: LoadSteps): Promise<object> {
    await this.#unloading.get(key);
    const { deployment, spec, log } = this.host;
    const instance = this.host.construct(key);
    steps?.afterConstructor(instance);
    const starting = this.#start(instance, key, steps);
    if (await finishesWithin(starting, spec.startupTimeoutMs)) return instance;
    // A running `setup()` cannot be stopped. If it ever ends, `teardown()` frees what it acquired.
    starting.then(
      () => this.#tearDown(key, instance),
      () => {},
    );
    const message = `${deployment} did not load this key within ${spec.startupTimeoutMs} ms.`;
    log.error(`${message} Raise startupTimeoutMs if setup() needs longer.`, { key });
    throw new ServeError(503, message);
  }

  async #start(instance: object, key: string, steps?: LoadSteps): Promise<void> {
    const { host } = this;
    await host.runHook(instance, 'setup', key).catch(async (error: unknown) => {
      await this.#releasePython(key, instance);
      throw error;
    });
    try {
      steps?.afterHook(instance);
      // `runHook` skips an instance that is loading, so a `userConfig` that changes now is seen here.
      for (let applied: unknown; !isDeepStrictEqual(applied, host.spec.userConfig); ) {
        applied = host.spec.userConfig;
        if (applied !== undefined) await host.runHook(instance, 'reconfigure', key, applied);
        steps?.afterHook(instance);
      }
    } catch (error) {
      await this.#tearDown(key, instance);
      throw error;
    }
  }

  #unload(key: string): Promise<void> {
    const resident = this.#residents.get(key);
    if (!resident) return Promise.resolve();
    this.#residents.delete(key);
    const unloaded = resident.loaded
      .then(
        async (instance) => {
          await this.#tearDown(key, instance, resident.hooks);
          this.#metrics.instances.dec();
        },
        () => {},
      )
      .then(() => {
        if (this.#unloading.get(key) === unloaded) this.#unloading.delete(key);
      });
    this.#unloading.set(key, unloaded);
    return unloaded;
  }

  /** Each step is bounded in time, because other keys wait for the room. */
  async #tearDown(key: string, instance: object, hooks?: Promise<unknown>): Promise<void> {
    if ('teardown' in instance) await this.#runTeardown(key, instance, hooks);
    if (this.host.python) await this.#releasePython(key, instance);
  }

  async #releasePython(key: string, instance: object): Promise<void> {
    const { python, spec } = this.host;
    if (python) await finishesWithin(python.release(instance, key), spec.gracefulShutdownTimeoutMs);
  }

  async #runTeardown(key: string, instance: object, hooks?: Promise<unknown>): Promise<void> {
    const { host } = this;
    const limitMs = host.spec.gracefulShutdownTimeoutMs;
    try {
      if (hooks) await finishesWithin(hooks, limitMs);
      const run = outsideRequests(() => host.runHook(instance, 'teardown', key));
      if (await finishesWithin(run, limitMs)) return;
      host.log.warn(`teardown() took more than ${limitMs} ms, and is no longer awaited.`, { key });
    } catch (thrown) {
      const { message, stack } = toError(thrown);
      host.log.error(`teardown() threw: ${message}`, { key, stack });
    }
  }
}
