import { chooseRequestId } from '@troupe/protocol/call/request-id';
import { type BatchHost, type Scope, scopeStorage } from '@troupe/sdk/scope';
import { METRICS } from '@troupe/shared/metrics/catalogue';
import type { Histogram } from '@troupe/shared/metrics/recorder';
import { tracer } from '@troupe/shared/tracing/tracer';
import type { InstanceHost } from '../instances/instances.js';
import { methodsOf, unwrapApi } from './methods.js';
import type { Scheduler } from './scheduler.js';
import { WorkScope } from './work-scope.js';

interface BatchMetrics {
  size: Histogram;
  wait: Histogram;
}

/** Gives batch functions their turn, their own context, their span and their metrics. */
export class ReplicaBatchHost implements BatchHost {
  /** The batches that are running, each with the requests that it serves. */
  readonly running = new Set<{ method: string; scopes: readonly WorkScope[]; beganAt: number }>();
  readonly #names = new WeakMap<object, string>();
  readonly #metrics = new Map<string, BatchMetrics>();

  constructor(
    private readonly host: InstanceHost,
    private readonly scheduler: Scheduler,
  ) {}

  /** Notes the field that holds each of the instance's batch functions, for the metrics' label. */
  learnNames(instance: object): void {
    for (const [name, method] of methodsOf(instance)) this.#names.set(unwrapApi(method), name);
  }

  whenSettled(callback: () => void): void {
    this.scheduler.whenSettled(callback);
  }

  async runBatch<Result>(
    batched: object,
    requests: readonly { scope: Scope; waitedMs: number }[],
    size: number,
    work: () => Result,
  ): Promise<Awaited<Result>> {
    const first = requests[0]?.scope as WorkScope | undefined;
    // A batch function in a `#private` field has no visible name, so it takes its caller's.
    const method = this.#names.get(batched) ?? first?.method ?? '(unknown)';
    const metrics = this.#metricsOf(method);
    metrics.size.observe(size);
    for (const { waitedMs } of requests) metrics.wait.observe(waitedMs / 1000);

    const { spec, deployment } = this.host;
    const key = spec.multiplex || spec.actor ? first?.key : undefined;
    const scope = new WorkScope(this.host, {
      requestId: chooseRequestId(),
      method,
      headers: '',
      key,
    });
    const span = tracer?.start(`batch ${deployment}.${method}`, {
      links: requests.flatMap((request) => request.scope.trace ?? []),
      attributes: { 'troupe.batch.size': size, 'troupe.batch.requests': requests.length },
    });
    scope.span = span;
    const batch = {
      method,
      scopes: requests.map((request) => request.scope as WorkScope),
      beganAt: performance.now(),
    };
    scope.instance = first?.instance;
    if (first) scope.batchOf = batch.scopes;
    this.running.add(batch);
    try {
      return await scopeStorage.run(scope, () => (span ? span.run(work) : work()));
    } catch (error) {
      span?.end(error);
      throw error;
    } finally {
      this.running.delete(batch);
      span?.end();
    }
  }

  #metricsOf(method: string): BatchMetrics {
    const { application, deployment, recorder } = this.host;
    const labels = { application, deployment, method };
    const metrics = this.#metrics.get(method) ?? {
      size: recorder.histogram(METRICS.batchSize, labels),
      wait: recorder.histogram(METRICS.batchWait, labels),
    };
    this.#metrics.set(method, metrics);
    return metrics;
  }
}
