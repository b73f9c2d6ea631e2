import type { ReplicaMessage } from '@troupe/protocol/call/messages';
import { Say } from '@troupe/protocol/call/messages';
import { EMPTY_BODY } from '@troupe/protocol/call/query';
import type { Demand, Route } from '@troupe/protocol/control/routes';
import { jobField } from '@troupe/protocol/jobs/settings';
import type { ServeError } from '@troupe/shared/errors/serve-error';
import { tracer } from '@troupe/shared/tracing/tracer';
import type { Transport } from '@troupe/transport/transport';
import { Alarm } from './alarm.js';
import type { Call, CancelCause, Seat } from './call.js';
import { deliver, deliverError, deliverToInputs } from './deliver.js';
import { DemandMeter } from './demand-meter.js';
import type { ConnectionEvents, ReplicaConnection } from './replica-connection.js';
import { ReplicaPool } from './replica-pool.js';
import {
  cannotTakeStreams,
  keyError,
  overloaded,
  replicaLost,
  timedOut,
  unavailable,
} from './route-errors.js';
import { WaitingRoom } from './waiting-room.js';

const MAX_QUEUED_BYTES = 512 * 1024 * 1024;
/** A request that kills its replica must not go on to kill them all. */
const MAX_LOSSES = 2;
/** Calls wait out a move to another NATS server, and fail promptly in a real outage. */
const TRANSPORT_PATIENCE_MS = 1500;
const WAITING_CHECK_MS = 250;

/**
 * Takes calls to one deployment: queues them, sends each to a replica, and keeps their deadlines.
 * It owns every change of a call's state, and makes each before the call's observer hears of it.
 */
export class Router implements ConnectionEvents {
  readonly #pool: ReplicaPool;
  readonly #waiting = new WaitingRoom({
    ownerOf: (key) => this.#pool.pickFor(key, false),
    send: (call, connection, now) => this.#send(call, connection, now),
  });
  readonly #demand = new DemandMeter(performance.now());
  readonly #alarm = new Alarm(() => this.#expireCalls());
  /** Made once, so that refusing a call costs less than serving it. */
  #overloaded: ServeError | undefined;

  constructor(
    public route: Route,
    private readonly transport: Transport,
    /** Called when a call begins to wait and there is no replica at all. */
    private readonly onStarved: () => void,
  ) {
    this.#pool = new ReplicaPool(transport, this);
    this.#pool.update(route);
  }

  /** The observer may be told of a failure before this returns. A cancelled call is left alone. */
  submit(call: Call): void {
    if (call.state !== 'new') return;
    const { route } = this;
    const waiting = this.#waiting;
    const now = performance.now();
    call.router = this;
    this.#demand.add(1, now);
    const keyed = this.#keyingOf(call);
    const { deployment } = route;
    const refusal = keyError({ deployment, keyed }, call.query.key) ?? this.#whyUnavailable();
    if (refusal) return void this.#finish(call, refusal);

    this.#alarm.ringBy(call.deadline);
    call.queueSpan = tracer?.start('queue', {
      parent: call.query.trace,
      attributes: { 'troupe.deployment': route.deployment },
    });
    const hasTurn = keyed !== 'actor' || waiting.takeTurn(call);
    if (hasTurn && (waiting.queue.size > 0 || !this.#place(call, now))) waiting.queue.push(call);
    if (!call.queue) return;

    this.#wait(call);
    const excess = waiting.calls.size - route.maxQueuedRequests;
    if ((excess > 0 && excess > this.#pool.roomOnItsWay) || waiting.bytes > MAX_QUEUED_BYTES) {
      this.#overloaded ??= overloaded(route);
      this.cancel(call, 'timeout', this.#overloaded);
    } else if (route.replicas.length === 0 && waiting.calls.size === 1) this.onStarved();
  }

  /** Gives a call its outcome: `error`, or none if its caller has gone. */
  cancel(call: Call, cause: CancelCause, error?: Error): void {
    if (call.settled) return;
    if (call.seat) {
      call.state = 'abandoned';
      call.seat.connection.tell([Say.cancel, call.seat.id, cause]);
      if (error) deliverError(call.observer, error);
      call.stopInputs();
    } else {
      this.#stopWaiting(call);
      this.#finish(call, error);
      this.#dispatch();
    }
  }

  update(route: Route): void {
    const before = this.#pool.connections;
    this.route = route;
    this.#pool.update(route);
    // Keys may have new owners.
    for (const connection of before) this.#waiting.unpark(connection);
    this.#failWaitingIfUnavailable();
    this.#dispatch();
  }

  /** Calls that are waiting or running. */
  get outstanding(): number {
    return this.#demand.count;
  }

  /** Some replica can be called. Over the direct lane, that holds even while NATS is down. */
  get isLinked(): boolean {
    return this.#pool.connections.some(({ state }) => state === 'open');
  }

  get calls(): Call[] {
    const sent = this.#pool.connections.flatMap((connection) => [...connection.calls.values()]);
    return [...this.#waiting.calls, ...sent];
  }

  takeDemand(): Demand {
    const { application, deployment } = this.route;
    const average = this.#demand.takeAverage(performance.now());
    return { application, deployment, average, queued: this.#waiting.calls.size };
  }

  /** Waiting calls fail. Those with a replica may still finish. */
  retire(reason: string): void {
    const { replicas, unrouted } = this.route;
    const draining = [...replicas, ...unrouted];
    this.update({ ...this.route, replicas: [], unrouted: draining, unavailable: reason });
  }

  heard(
    connection: ReplicaConnection,
    call: Call,
    message: ReplicaMessage,
    body: Uint8Array,
  ): void {
    const [say, id] = message;
    const isWanted = !call.settled;
    if (say === Say.open || say === Say.chunk) {
      if (!isWanted) return;
      call.state = 'streaming';
      call.progressed(say === Say.chunk ? body : undefined);
      const error = deliver(call.observer, message, body);
      if (error) this.cancel(call, 'abort', error);
      return;
    }
    if (say === Say.accept || say === Say.inputCredit || say === Say.inputStop) {
      if (!isWanted) return;
      call.state = 'streaming';
      call.inputProgressed();
      const error = deliverToInputs(call, message);
      if (error) this.cancel(call, 'abort', error);
      return;
    }
    if (message[0] === Say.refused) {
      connection.release(id, message[2]);
      this.#takeBack(call, false);
    } else if (say === Say.result || say === Say.end || say === Say.error) {
      connection.release(id);
      const tookMicros = message[0] === Say.result ? message[6] : undefined;
      if (tookMicros !== undefined) this.#pool.timed(call.query.method, tookMicros / 1000);
      call.state = 'done';
      this.#finish(call, isWanted ? deliver(call.observer, message, body) : undefined);
    }
    this.changed(connection);
  }

  lost(calls: Call[], firstUndelivered: number): void {
    // Newest first, since each goes back to the front of the queue.
    for (const call of calls.reverse()) {
      this.#takeBack(call, (call.seat as Seat).frame < firstUndelivered);
    }
  }

  changed(connection: ReplicaConnection): void {
    this.#pool.refresh(connection);
    if (connection.state !== 'open') this.#waiting.unpark(connection);
    const parked = this.#waiting.parkedFor(connection);
    while (parked?.first && this.#pool.hasRoom(connection)) {
      this.#send(parked.first, connection, performance.now());
    }
    this.#dispatch();
  }

  #dispatch(): void {
    const { queue } = this.#waiting;
    if (queue.size === 0) return;
    const now = performance.now();
    for (let call = queue.first; call; call = queue.first) {
      if (call.deadline <= now || !this.#place(call, now)) return;
    }
  }

  /** Submitting or following a job needs no instance, so any replica will do, out of turn. */
  #keyingOf({ query }: Call): Route['keyed'] {
    const { keyed, jobs } = this.route;
    return keyed && jobField(jobs, query.method) ? undefined : keyed;
  }

  /** Sends the call, or parks it with the one replica that may have it. False if there is none. */
  #place(call: Call, now: number): boolean {
    const keyed = this.#keyingOf(call);
    const { key = '', method } = call.query;
    const connection = keyed
      ? this.#pool.pickFor(key, keyed === 'multiplex')
      : this.#pool.pick(method, now);
    if (!connection) return false;
    if (this.#pool.hasRoom(connection)) this.#send(call, connection, now);
    else this.#waiting.park(call, connection);
    return true;
  }

  #send(call: Call, connection: ReplicaConnection, now: number): void {
    this.#stopWaiting(call);
    if (call.inputs && !connection.peerCan('input-streams')) {
      this.#finish(call, cannotTakeStreams(this.route));
      return;
    }
    call.state = 'running';
    call.seat = connection.send(call, now);
    this.#waiting.sent(call, connection, now);
    this.#pool.refresh(connection);
  }

  #wait(call: Call): void {
    call.state = 'waiting';
    call.seat = undefined;
    this.#waiting.add(call);
    this.#alarm.ringBy(performance.now() + WAITING_CHECK_MS);
  }

  #stopWaiting(call: Call): void {
    if (call.state === 'waiting') this.#waiting.remove(call);
    call.queueSpan?.end();
    call.queueSpan = undefined;
  }

  /** The call has come back from a replica with no answer. */
  #takeBack(call: Call, mayHaveStarted: boolean): void {
    if (call.settled) this.#finish(call);
    else if (mayHaveStarted && !this.#mayRunAgain(call)) {
      this.#finish(call, replicaLost(this.route));
    } else {
      this.#waiting.putBack(call);
      this.#wait(call);
    }
  }

  #mayRunAgain(call: Call): boolean {
    const { idempotent } = this.route;
    const { method } = call.query;
    const allowed = typeof idempotent === 'boolean' ? idempotent : idempotent.includes(method);
    return allowed && call.state === 'running' && ++call.losses <= MAX_LOSSES;
  }

  /** The one way out for every submitted call. */
  #finish(call: Call, error?: Error): void {
    call.state = 'done';
    call.seat = undefined;
    call.query.body = EMPTY_BODY;
    this.#demand.add(-1, performance.now());
    this.#waiting.endTurn(call);
    if (error) deliverError(call.observer, error);
    call.stopInputs();
    call.observer.freed?.();
    call.letGo();
  }

  #whyUnavailable(): ServeError | undefined {
    const cutOff = this.transport.downMs > TRANSPORT_PATIENCE_MS && !this.isLinked;
    // Not the transport's own account of its fault, which names servers that clients should not see.
    const reason = cutOff ? 'NATS cannot be reached' : this.route.unavailable;
    return reason === undefined ? undefined : unavailable(this.route, reason);
  }

  #failWaitingIfUnavailable(): void {
    const { calls } = this.#waiting;
    const error = calls.size > 0 && this.#whyUnavailable();
    if (error) for (const call of [...calls]) this.cancel(call, 'timeout', error);
  }

  #expireCalls(): void {
    const now = performance.now();
    let error: ServeError | undefined;
    for (const call of this.calls) {
      if (call.settled) continue;
      const dueAt = call.dueAt(now);
      if (dueAt > now) this.#alarm.ringBy(dueAt);
      else {
        error ??= timedOut(this.route);
        this.cancel(call, 'timeout', error);
      }
    }
    this.#failWaitingIfUnavailable();
    for (const connection of this.#pool.connections) {
      // Try each replica again: it may have room since it said "busy", or have stopped answering.
      connection.busy = false;
      this.changed(connection);
    }
    if (this.#waiting.calls.size > 0) this.#alarm.ringBy(now + WAITING_CHECK_MS);
  }
}
