import {
  type CallerMessage,
  fromQueryMessage,
  MAX_TIMEOUT_MS,
  type QueryMessage,
  type ReplicaMessage,
  Say,
} from '@troupe/protocol/call/messages';
import { jobField } from '@troupe/protocol/jobs/settings';
import { actorName } from '@troupe/router/handle-call';
import { scopeStorage } from '@troupe/sdk/scope';
import { KeyLanes } from '@troupe/shared/async/key-lanes';
import { LinkedQueue } from '@troupe/shared/async/linked-queue';
import { SMALL_BODY_BYTES } from '@troupe/shared/bytes/memory-pool';
import { tracer } from '@troupe/shared/tracing/tracer';
import type { Link, LinkHandlers } from '@troupe/transport/transport';
import type { InstanceHost } from '../instances/instances.js';
import { invokeSingle } from '../invoke-single.js';
import { encodeDrained, encodeError, encodeTimeout, wrapError } from './call-errors.js';
import { Invocation, type Session } from './invocation.js';
import type { InstanceSource } from './method-call.js';
import { MethodStatsTable } from './method-stats.js';
import { isOverdue } from './overdue.js';
import type { Scheduler } from './scheduler.js';

const SWEEP_PERIOD_MS = 500;
/** Past this, a router's next call is refused as busy, and waits in that router. */
const MAX_HELD_BODY_BYTES = 512 * 2 ** 20;
/** While a link has this much of its replies unsent, its calls do not start, and so make no more. */
const MAX_UNSENT_BYTES = 64 * 2 ** 20;
const UNSENT_CHECK_MS = 5;

/** Takes queries from every router, and sees each through from admission to its last message. */
export class CallServer {
  draining = false;
  readonly #sessions = new Set<Session>();
  /** An actor's calls wait their turn here, before they take a slot that other keys could use. */
  readonly #lanes = new KeyLanes<Invocation>();
  readonly #stats: MethodStatsTable;
  #heldBodyBytes = 0;

  constructor(
    private readonly host: InstanceHost,
    private readonly instances: InstanceSource,
    sample: object,
    private readonly scheduler: Scheduler,
    /** Told each call's deadline before its code runs. */
    private readonly onDeadline: (deadline: number) => void,
  ) {
    this.#stats = new MethodStatsTable(host, host.recorder, sample);
    setInterval(() => this.#cancelOverdue(), SWEEP_PERIOD_MS).unref();
  }

  /** Every call that is waiting or running. */
  get invocations(): Invocation[] {
    return [...this.#sessions].flatMap((session) => [...session.invocations.values()]);
  }

  accept(link: Link<ReplicaMessage>, { takesSlots = true } = {}): LinkHandlers<CallerMessage> {
    const session: Session = {
      link,
      invocations: new Map(),
      heldBack: new LinkedQueue(),
      takesSlots,
    };
    return {
      expecting: () => session.invocations.size > 0,
      message: (message, body) => {
        if (message[0] === Say.query) return this.#admit(session, message, body);
        const invocation = session.invocations.get(message[1]);
        if (message[0] === Say.credit) invocation?.grant(message[2]);
        else if (message[0] === Say.item || message[0] === Say.inputEnd) {
          invocation?.inputs?.hear(message, body);
        } else if (message[0] === Say.cancel && invocation) {
          this.#cancel(invocation, () => invocation.cancel(message[2]));
        }
      },
      closed: () => {
        for (const invocation of session.invocations.values()) {
          if (invocation.query.detached) invocation.orphan();
          else this.#cancel(invocation, () => invocation.cancel('abort'));
        }
      },
    };
  }

  /**
   * Gives up on every call that is still wanted, for a drain that has run out of time. Closing the
   * links makes routers treat them as lost: they get a 502, or run elsewhere if they are idempotent.
   * A call with an input stream is told why, so that a socket's client knows to connect again.
   */
  cutShort(cause: string): void {
    const wanted = this.invocations.filter(({ cancellation }) => !cancellation);
    for (const invocation of wanted) {
      if (invocation.inputs?.accepted) invocation.fail(encodeDrained(this.host.deployment));
    }
    for (const { link } of this.#sessions) link.close();
    const sockets = wanted.filter(({ inputs }) => inputs?.isOpenSocket).length;
    if (sockets > 0) this.host.log.info(`Closing ${sockets} of its WebSockets with 1012: ${cause}`);
    for (const invocation of wanted) {
      const { context, method, stats, inputs, endless } = invocation;
      // A socket, or a stream that it feeds, has no other way to end.
      if (!(inputs?.accepted && endless)) {
        context.log.error(`${context.deployment}.${method} was cut short: ${cause}`, { method });
        stats.errors.inc();
      }
      this.#cancel(invocation, () => invocation.cancel('abort'));
    }
  }

  /** Called by the scheduler, which has a slot for the call. False if the call must wait even so. */
  start(invocation: Invocation): boolean {
    const mayStart = invocation.session.link.unsentBytes <= MAX_UNSENT_BYTES;
    if (mayStart) this.#run(invocation);
    else this.#holdBack(invocation);
    return mayStart;
  }

  #run(invocation: Invocation): void {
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
        ? Promise.resolve(invocation.fail(encodeTimeout(deployment)))
        : scopeStorage.run(invocation, invokeSingle, invocation, this.instances);
    let hasSlot = invocation.session.takesSlots;
    if (this.host.spec.actor) {
      invocation.passTurn = () => {
        if (hasSlot) this.scheduler.finished();
        hasSlot = false;
        this.#leaveLane(invocation);
      };
    }
    const end = (): void => {
      if (verbose) invocation.context.log.debug('Request finished', { method: query.method });
      span?.end();
      invocation.releaseUnreadStreams();
      this.#forget(invocation);
      if (hasSlot) this.scheduler.finished();
    };
    // `invokeSingle` should never reject. If it does, the call must still end and free its slot.
    (span ? span.run(run) : run()).then(end, async (thrown: unknown) => {
      invocation.fail(await encodeError(wrapError(thrown, invocation), invocation));
      end();
    });
  }

  /** Calls from other routers can use the slot meanwhile. */
  #holdBack(invocation: Invocation): void {
    const { heldBack, link } = invocation.session;
    heldBack.push(invocation);
    const check = (): void => {
      if (link.unsentBytes <= MAX_UNSENT_BYTES) {
        while (heldBack.first) this.scheduler.add(heldBack.shift() as Invocation);
      } else if (heldBack.size > 0) setTimeout(check, UNSENT_CHECK_MS);
    };
    if (heldBack.size === 1) setTimeout(check, UNSENT_CHECK_MS);
  }

  #admit(session: Session, message: QueryMessage, body: Uint8Array): void {
    const id = message[1];
    // An earlier version sends `Infinity` as it is.
    const remainingMs = Math.min(message[2], MAX_TIMEOUT_MS);
    const timeoutMs = Math.min(message[3], MAX_TIMEOUT_MS);
    const { host, scheduler } = this;
    // A router with nothing here always gets a place, so a busier one cannot starve it. An actor's
    // call has no other replica to go to, and one that was refused could be overtaken by the next.
    const full =
      ((!host.spec.actor &&
        scheduler.running + scheduler.waiting.size >= 2 * host.spec.maxOngoingRequests) ||
        (body.length > SMALL_BODY_BYTES && this.#heldBodyBytes > MAX_HELD_BODY_BYTES)) &&
      session.invocations.size > 0 &&
      session.takesSlots;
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
    this.#heldBodyBytes += body.length;
    if (session.invocations.set(id, invocation).size === 1) this.#sessions.add(session);

    // A request to a job field only submits or follows a job, and so takes no actor's turn.
    const { actor, jobs } = host.spec;
    if (actor && query.key !== undefined && !(session.takesSlots && jobField(jobs, query.method))) {
      invocation.heldActors = [...(query.heldActors ?? []), actorName(host.deployment, query.key)];
      if (!this.#lanes.enter(query.key, invocation)) return;
    }
    this.#schedule(invocation);
  }

  #schedule(invocation: Invocation): void {
    if (invocation.session.takesSlots) return void this.scheduler.add(invocation);
    this.scheduler.whenSettled(() => {
      if (!invocation.cancellation) return this.#run(invocation);
      invocation.abandon();
      this.#forget(invocation);
    });
  }

  #cancelOverdue(): void {
    const now = performance.now();
    for (const invocation of this.invocations) {
      if (isOverdue(invocation, now)) this.#cancel(invocation, () => invocation.timeOut());
    }
  }

  /** `cancel` runs in the call's scope, so that `context()` works in its abort listeners. */
  #cancel(invocation: Invocation, cancel: () => void): void {
    scopeStorage.run(invocation, cancel);
    // A running call ends by itself, when its code returns.
    if (!invocation.queue) return;
    invocation.queue.remove(invocation);
    invocation.abandon();
    this.#forget(invocation);
  }

  #forget(invocation: Invocation): void {
    const { session, id } = invocation;
    session.invocations.delete(id);
    this.#heldBodyBytes -= invocation.query.body.length;
    invocation.end();
    if (session.invocations.size === 0) this.#sessions.delete(session);
    this.#leaveLane(invocation);
  }

  #leaveLane(invocation: Invocation): void {
    const { key } = invocation;
    const next = key === undefined ? undefined : this.#lanes.leave(key, invocation);
    if (next) this.#schedule(next);
  }
}
