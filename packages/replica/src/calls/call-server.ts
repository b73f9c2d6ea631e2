import {
  type CallerMessage,
  fromQueryMessage,
  type QueryMessage,
  type ReplicaMessage,
  Say,
} from '@troupe/protocol/call/messages';
import { actorName } from '@troupe/router/handle-call';
import { scopeStorage } from '@troupe/sdk/scope';
import { KeyLanes } from '@troupe/shared/async/key-lanes';
import { ServeError } from '@troupe/shared/errors/serve-error';
import { tracer } from '@troupe/shared/tracing/tracer';
import type { Link, LinkHandlers } from '@troupe/transport/transport';
import type { InstanceHost, Instances } from '../instances/instances.js';
import { invokeSingle } from '../invoke-single.js';
import { Invocation, type Session } from './invocation.js';
import { MethodStatsTable } from './method-stats.js';
import type { Scheduler } from './scheduler.js';

/** Takes queries from every router, and sees each through from admission to its last message. */
export class CallServer {
  draining = false;
  readonly #sessions = new Set<Session>();
  /** An actor's calls wait their turn here, before they take a slot that other keys could use. */
  readonly #lanes = new KeyLanes<Invocation>();
  readonly #stats: MethodStatsTable;

  constructor(
    private readonly host: InstanceHost,
    private readonly instances: Instances,
    private readonly scheduler: Scheduler,
    /** Told each call's deadline before its code runs. */
    private readonly onDeadline: (deadline: number) => void,
  ) {
    this.#stats = new MethodStatsTable(host, host.recorder, instances.sample);
  }

  /** Every call that is waiting or running. */
  get invocations(): Invocation[] {
    return [...this.#sessions].flatMap((session) => [...session.invocations.values()]);
  }

  accept(link: Link<ReplicaMessage>): LinkHandlers<CallerMessage> {
    const session: Session = { link, invocations: new Map() };
    return {
      expecting: () => session.invocations.size > 0,
      message: (message, body) => {
        if (message[0] === Say.query) return this.#admit(session, message, body);
        const invocation = session.invocations.get(message[1]);
        if (message[0] === Say.credit) invocation?.grant(message[2]);
        else if (invocation) this.#cancel(invocation, message[2]);
      },
      closed: () => {
        for (const invocation of session.invocations.values()) this.#cancel(invocation, 'abort');
      },
    };
  }

  /** Called by the scheduler, which has given the call a slot. */
  start(invocation: Invocation): void {
    const { query } = invocation;
    const { deployment, replicaId, log } = this.host;
    const span = tracer?.start(`${deployment}.${query.method}`, {
      parent: query.trace,
      kind: 'server',
      attributes: {
        'troupe.deployment': deployment,
        'troupe.method': query.method,
        'troupe.replica': replicaId,
        'troupe.request_id': query.requestId,
      },
    });
    invocation.span = span;
    this.onDeadline(invocation.deadline);
    const verbose = log.level === 'debug';
    if (verbose) invocation.context.log.debug('Request started', { method: query.method });

    const run = (): Promise<void> =>
      invocation.expired
        ? invocation.fail(new ServeError(504, `${deployment} did not answer in time.`))
        : scopeStorage.run(invocation, invokeSingle, invocation, this.instances);
    void (span ? span.run(run) : run()).then(() => {
      if (verbose) invocation.context.log.debug('Request finished', { method: query.method });
      span?.end();
      invocation.releaseUnreadStreams();
      this.#forget(invocation);
      this.scheduler.finished();
    });
  }

  #admit(session: Session, message: QueryMessage, body: Uint8Array): void {
    const [, id, remainingMs, timeoutMs] = message;
    const { host, scheduler } = this;
    // A router with nothing here always gets a place, so a busier one cannot starve it.
    const full =
      scheduler.running + scheduler.waiting.size >= 2 * host.spec.maxOngoingRequests &&
      session.invocations.size > 0;
    if (this.draining || full) {
      session.link.send([Say.refused, id, this.draining ? 'draining' : 'busy']);
      return;
    }
    const query = fromQueryMessage(message, body);
    const stats = this.#stats.of(query.method);
    const deadline = performance.now() + remainingMs;
    const invocation = new Invocation(
      host,
      query,
      stats,
      session,
      id,
      deadline,
      timeoutMs,
      this.onDeadline,
    );
    if (session.invocations.set(id, invocation).size === 1) this.#sessions.add(session);

    if (host.spec.actor && query.key !== undefined) {
      invocation.heldActors = [...(query.heldActors ?? []), actorName(host.deployment, query.key)];
      if (!this.#lanes.enter(query.key, invocation)) return;
    }
    scheduler.add(invocation);
  }

  #cancel(invocation: Invocation, cause: 'timeout' | 'abort'): void {
    if (!invocation.queue) {
      scopeStorage.run(invocation, () => invocation.cancel(cause));
      return;
    }
    invocation.queue.remove(invocation);
    invocation.abandon();
    this.#forget(invocation);
  }

  #forget(invocation: Invocation): void {
    const { session, id, key } = invocation;
    session.invocations.delete(id);
    invocation.end();
    if (session.invocations.size === 0) this.#sessions.delete(session);
    const next = key === undefined ? undefined : this.#lanes.leave(key, invocation);
    if (next) this.scheduler.add(next);
  }
}
