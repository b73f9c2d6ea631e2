import type { Route } from '@troupe/protocol/control/routes';
import type { Job } from '@troupe/protocol/jobs/job';
import { jobField } from '@troupe/protocol/jobs/settings';
import type { CallSettings } from '@troupe/router/handle-call';
import { provideJobHost } from '@troupe/sdk/jobs/host';
import { type JobMark, markOf } from '@troupe/sdk/marks';
import { currentScope } from '@troupe/sdk/scope';
import { finishesWithin } from '@troupe/shared/async/deferred';
import { Redactor } from '@troupe/shared/log/redactor';
import type { CallServer } from '../calls/call-server.js';
import type { Invocation } from '../calls/invocation.js';
import type { InstanceSource } from '../calls/method-call.js';
import { methodsOf, unwrapApi } from '../calls/methods.js';
import type { Checkout, InstanceHost, Instances } from '../instances/instances.js';
import { BookAccess } from './book-access.js';
import { checkOutWithJobs } from './job-checkout.js';
import { JobDesk } from './job-desk.js';
import { JobRoutes } from './job-routes.js';
import { JobTaker } from './job-taker.js';
import { RunningAttempts } from './running-attempts.js';
import type { Target } from './submission.js';

/** All of jobs in one replica. It stands between the call server and the instances. */
export class ReplicaJobs implements InstanceSource {
  readonly #access: BookAccess;
  readonly #desk: JobDesk;
  readonly #routes: JobRoutes;
  readonly #names = new WeakMap<JobMark, string>();
  readonly #keys = new WeakMap<object, string>();
  #instances!: Instances;
  #attempts!: RunningAttempts;
  #taker: JobTaker | undefined;
  #isDraining = false;

  constructor(
    private readonly host: InstanceHost,
    private readonly secrets: readonly string[],
  ) {
    this.#access = new BookAccess(host);
    this.#desk = new JobDesk(host.application, this.#access);
    this.#routes = new JobRoutes(host, this.#desk);
  }

  /** Call it before `setup()`, which may submit jobs. */
  attach(instances: Instances, server: CallServer): void {
    const { host } = this;
    const desk = this.#desk;
    const onRoom = (): void => this.#taker?.wake();
    const redactor = new Redactor(this.secrets);
    this.#instances = instances;
    this.#attempts = new RunningAttempts(host, server, this.#access, redactor, onRoom);
    this.#taker = new JobTaker(host, this.#access, this.#attempts);
    provideJobHost({
      get: (id) => desk.get(id),
      result: (id, options) => desk.result(id, options),
      cancel: (id) => desk.cancel(id),
      submit: (job, receiver, input, options) => {
        const key = this.#keys.get(receiver as object) ?? currentScope()?.context.key;
        const target = this.#ownTarget(this.#names.get(job) ?? '', key);
        if (target) return desk.submit(target, { input, options, isValidated: false });
        throw new TypeError('A job() must be a field of its deployment, and not a #private one.');
      },
    });
  }

  /** A job's function does not know the field that it is in, nor its instance's key. */
  learnNames(instance: object, key: string | undefined): void {
    if (!this.host.spec.jobs) return;
    if (key !== undefined) this.#keys.set(instance, key);
    for (const [name, method] of methodsOf(instance)) {
      const job = markOf(unwrapApi(method), 'job');
      if (job) this.#names.set(job, name);
    }
  }

  /** A handle's call of a job field goes to the store, and to no replica. */
  submitThrough(
    route: Route,
    method: string,
    args: unknown[],
    call: CallSettings,
  ): Promise<Job> | undefined {
    const settings = jobField(route.jobs, method);
    if (!settings) return undefined;
    if (call.signal?.aborted) return Promise.reject(call.signal.reason);
    const { application, deployment, keyed } = route;
    const target = { application, deployment, keyed, method, settings, key: call.key };
    const [input, options] = args;
    return this.#desk.submit(target, { input, options, isValidated: false }, call.detached);
  }

  acquire(invocation: Invocation): Checkout | Promise<Checkout> {
    const attempt = this.#attempts.of(invocation);
    const target = attempt ? undefined : this.#ownTarget(invocation.method, invocation.key);
    const instances = this.#instances;
    if (target) {
      return this.#routes.checkOut(
        invocation,
        target,
        Reflect.get(instances.sample, target.method),
      );
    }
    if (!attempt && !this.host.spec.actor) return instances.acquire(invocation);
    const parts = { instances, desk: this.#desk, access: this.#access, attempts: this.#attempts };
    return checkOutWithJobs(invocation, attempt, this.host.spec.actor !== undefined, parts);
  }

  /** The controller says which replicas take jobs: the ready ones of the release that serves. */
  followRoute(): void {
    const { ownRoute, replicaId } = this.host;
    const isListed = ownRoute?.jobTakers?.includes(replicaId) === true;
    void this.#taker?.setServing(isListed && !this.#isDraining);
  }

  drain(): void {
    this.#isDraining = true;
    this.#routes.drain();
    this.followRoute();
  }

  /** Waits for outcomes to reach the store. If some do not, the controller runs those jobs again. */
  async flush(timeoutMs: number): Promise<void> {
    const saved = this.#taker?.setServing(false).then(() => this.#attempts.outcomes.saved());
    await finishesWithin(saved ?? Promise.resolve(), timeoutMs);
  }

  #ownTarget(method: string, key: string | undefined): Target | undefined {
    const { application, deployment, spec } = this.host;
    const settings = jobField(spec.jobs, method);
    const keyed = spec.actor ? 'actor' : spec.multiplex && 'multiplex';
    return settings && { application, deployment, keyed, method, settings, key };
  }
}
