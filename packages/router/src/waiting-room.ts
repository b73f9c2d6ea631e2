import { bodyLength } from '@troupe/protocol/call/query';
import { LinkedQueue } from '@troupe/shared/async/linked-queue';
import { ActorLanes, type LaneHome } from './actors/actor-lanes.js';
import type { Call } from './call.js';
import type { ReplicaConnection } from './replica-connection.js';

/** The calls of one router that are not with a replica, and the order in which they may go. */
export class WaitingRoom {
  /** Calls that any replica with room may take. */
  readonly queue = new LinkedQueue<Call>();
  /** Every waiting call: in the queue, behind an earlier call of its actor, or parked. */
  readonly calls = new Set<Call>();
  bytes = 0;
  readonly #lanes: ActorLanes;
  /** Keyed calls that wait for one replica and no other. */
  readonly #parked = new WeakMap<object, LinkedQueue<Call>>();

  constructor(router: Omit<LaneHome, 'isWanted'>) {
    const isWanted = (replica: object): boolean =>
      this.queue.size > 0 || this.parkedFor(replica)?.first !== undefined;
    this.#lanes = new ActorLanes({ ...router, isWanted });
  }

  /** Counts a call that has been put in one of the lines. */
  add(call: Call): void {
    this.calls.add(call);
    this.bytes += bodyLength(call.query);
  }

  remove(call: Call): void {
    call.queue?.remove(call);
    if (this.calls.delete(call)) this.bytes -= bodyLength(call.query);
  }

  /** True if it is the call's turn with its actor. If not, it waits or follows the one before. */
  takeTurn(call: Call): boolean {
    return this.#lanes.enter(call);
  }

  /** More calls of the same actor may follow this one to its replica. */
  sent(call: Call, replica: ReplicaConnection, now: number): void {
    this.#lanes.sent(call, replica, now);
  }

  /** Puts a call that has come back from a replica ahead of those that came after it. */
  putBack(call: Call): void {
    const next = this.#lanes.takeBack(call);
    if (next) this.queue.unshift(next);
  }

  /** Queues the next call of the same actor, if this one had the turn. */
  endTurn(call: Call): void {
    const next = this.#lanes.leave(call);
    if (next) this.queue.push(next);
  }

  park(call: Call, replica: object): void {
    call.queue?.remove(call);
    const line = this.#parked.get(replica) ?? new LinkedQueue<Call>();
    this.#parked.set(replica, line);
    line.push(call);
  }

  parkedFor(replica: object): LinkedQueue<Call> | undefined {
    return this.#parked.get(replica);
  }

  /** Lets the calls that waited for a replica choose again. */
  unpark(replica: object): void {
    const line = this.#parked.get(replica);
    for (let call = line?.shift(); call; call = line?.shift()) this.queue.push(call);
  }
}
