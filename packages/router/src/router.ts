import { bodyLength } from '@troupe/protocol/call/query';
import type { Demand, Route } from '@troupe/protocol/control/routes';
import { KeyLanes } from '@troupe/shared/async/key-lanes';
import { LinkedQueue } from '@troupe/shared/async/linked-queue';
import type { ServeError } from '@troupe/shared/errors/serve-error';
import { tracer } from '@troupe/shared/tracing/tracer';
import type { Transport } from '@troupe/transport/transport';
import { Alarm } from './alarm.js';
import type { Call, CallHolder } from './call.js';
import { DemandMeter } from './demand-meter.js';
import type { ConnectionOwner, ReplicaConnection } from './replica-connection.js';
import { ReplicaPool } from './replica-pool.js';
import { keyError, overloaded, replicaLost, timedOut, unavailable } from './route-errors.js';

const MAX_QUEUED_BYTES = 512 * 1024 * 1024;
/** A request that kills its replica must not go on to kill them all. */
const MAX_LOSSES = 2;
/** Calls wait out a move to another NATS server, and fail promptly in a real outage. */
const TRANSPORT_PATIENCE_MS = 1500;
const WAITING_CHECK_MS = 250;

/** Takes calls to one deployment: queues them, sends each to a replica, and keeps their deadlines. */
export class Router implements ConnectionOwner, CallHolder {
  readonly #pool: ReplicaPool;
  /** Calls that any replica with room may take. */
  readonly #queue = new LinkedQueue<Call>();
  /** One call per actor is out at a time, which keeps their order through every retry. */
  readonly #lanes = new KeyLanes<Call>();
  /** Every call that is not with a replica: in the queue, in a lane, or parked. */
  readonly #waiting = new Set<Call>();
  readonly #demand = new DemandMeter(performance.now());
  readonly #alarm = new Alarm(() => this.#expireCalls());
  #waitingBytes = 0;
  /** Made once: shedding load must cost less than serving it. */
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

  /** The observer may be told of a failure before this returns. */
  submit(call: Call): void {
    const { route } = this;
    const { key, trace } = call.query;
    const refusal = keyError(route, key) ?? this.#whyUnavailable();
    if (refusal) {
      call.settle()?.fail(refusal);
      call.free();
      return;
    }
    const now = performance.now();
    this.#demand.add(1, now);
    this.#alarm.ringBy(call.deadline);
    call.queueSpan = tracer?.start('queue', {
      parent: trace,
      attributes: { 'troupe.deployment': route.deployment },
    });
    const hasTurn = route.keyed !== 'actor' || this.#lanes.enter(key as string, call);
    if (hasTurn && (this.#queue.size > 0 || !this.#place(call, now))) this.#queue.push(call);
    if (!call.queue) return;

    this.#beginWaiting(call);
    const excess = this.#waiting.size - route.maxQueuedRequests;
    if ((excess > 0 && excess > this.#pool.roomOnItsWay) || this.#waitingBytes > MAX_QUEUED_BYTES) {
      this.#overloaded ??= overloaded(route);
      this.#fail(call, this.#overloaded);
    } else if (route.replicas.length === 0 && this.#waiting.size === 1) this.onStarved();
  }

  update(route: Route): void {
    const before = this.#pool.connections;
    this.route = route;
    this.#pool.update(route);
    // Keys may have new owners.
    for (const connection of before) this.#unpark(connection);
    this.#failWaitingIfUnavailable();
    this.#dispatch();
  }

  /** Calls that are waiting or running. */
  get outstanding(): number {
    return this.#demand.count;
  }

  takeDemand(): Demand {
    const { application, deployment } = this.route;
    const average = this.#demand.takeAverage(performance.now());
    return { application, deployment, average, queued: this.#waiting.size };
  }

  /** Waiting calls fail. Those with a replica may still finish. */
  retire(reason: string): void {
    const { replicas, unrouted } = this.route;
    const draining = [...replicas, ...unrouted];
    this.update({ ...this.route, replicas: [], unrouted: draining, unavailable: reason });
  }

  withdraw(call: Call): void {
    call.queue?.remove(call);
    this.#endWaiting(call);
    this.finished(call);
    this.#dispatch();
  }

  finished(call: Call): void {
    this.#demand.add(-1, performance.now());
    const { key } = call.query;
    const next = key === undefined ? undefined : this.#lanes.leave(key, call);
    if (next) this.#queue.push(next);
    call.free();
  }

  returned(call: Call, mayHaveStarted: boolean): void {
    if (mayHaveStarted && !this.#mayRunAgain(call)) call.settle()?.fail(replicaLost(this.route));
    if (call.settled) {
      this.finished(call);
      return;
    }
    this.#queue.unshift(call);
    this.#beginWaiting(call);
  }

  changed(connection: ReplicaConnection): void {
    this.#pool.refresh(connection);
    if (connection.state !== 'open') this.#unpark(connection);
    while (connection.parked.first && this.#pool.hasRoom(connection)) {
      this.#send(connection.parked.shift() as Call, connection, performance.now());
    }
    this.#dispatch();
  }

  #mayRunAgain(call: Call): boolean {
    const { idempotent } = this.route;
    const { method } = call.query;
    const allowed = typeof idempotent === 'boolean' ? idempotent : idempotent.includes(method);
    return allowed && !call.streaming && ++call.losses <= MAX_LOSSES;
  }

  #dispatch(): void {
    if (this.#queue.size === 0) return;
    const now = performance.now();
    for (let call = this.#queue.first; call; call = this.#queue.first) {
      if (call.deadline <= now || !this.#place(call, now)) return;
    }
  }

  /** Sends the call, or parks it with the one replica that may have it. False if there is none. */
  #place(call: Call, now: number): boolean {
    const { keyed } = this.route;
    const { key = '' } = call.query;
    const connection = keyed ? this.#pool.pickFor(key, keyed === 'multiplex') : this.#pool.pick();
    if (!connection) return false;
    call.queue?.remove(call);
    if (this.#pool.hasRoom(connection)) this.#send(call, connection, now);
    else connection.parked.push(call);
    return true;
  }

  #send(call: Call, connection: ReplicaConnection, now: number): void {
    this.#endWaiting(call);
    connection.send(call, now);
    this.#pool.refresh(connection);
  }

  #unpark({ parked }: ReplicaConnection): void {
    for (let call = parked.shift(); call; call = parked.shift()) this.#queue.push(call);
  }

  #beginWaiting(call: Call): void {
    call.holder = this;
    this.#waiting.add(call);
    this.#waitingBytes += bodyLength(call.query);
    this.#alarm.ringBy(performance.now() + WAITING_CHECK_MS);
  }

  #endWaiting(call: Call): void {
    if (call.holder === this && this.#waiting.delete(call)) {
      this.#waitingBytes -= bodyLength(call.query);
    }
    call.queueSpan?.end();
    call.queueSpan = undefined;
  }

  #fail(call: Call, error: ServeError): void {
    const observer = call.settle();
    if (!observer) return;
    call.holder?.withdraw(call, 'timeout');
    observer.fail(error);
  }

  #whyUnavailable(): ServeError | undefined {
    const cutOff = this.transport.downMs > TRANSPORT_PATIENCE_MS;
    const reason = cutOff ? 'NATS cannot be reached' : this.route.unavailable;
    return reason === undefined ? undefined : unavailable(this.route, reason);
  }

  #failWaitingIfUnavailable(): void {
    const error = this.#waiting.size > 0 && this.#whyUnavailable();
    if (error) for (const call of [...this.#waiting]) this.#fail(call, error);
  }

  #expireCalls(): void {
    const now = performance.now();
    const { connections } = this.#pool;
    const sent = connections.flatMap((connection) => [...connection.calls.values()]);
    let error: ServeError | undefined;
    for (const call of [...this.#waiting, ...sent]) {
      if (call.settled) continue;
      if (call.waitsOnReader) call.renewDeadline();
      if (call.deadline > now) this.#alarm.ringBy(call.deadline);
      else {
        error ??= timedOut(this.route);
        this.#fail(call, error);
      }
    }
    this.#failWaitingIfUnavailable();
    for (const connection of connections) {
      // A refusal is old news by now, and a replica that we are dialling may never answer.
      connection.busy = false;
      this.changed(connection);
    }
    if (this.#waiting.size > 0) this.#alarm.ringBy(now + WAITING_CHECK_MS);
  }
}
