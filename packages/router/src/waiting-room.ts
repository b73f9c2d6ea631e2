import { bodyLength } from '@troupe/protocol/call/query';
import { KeyLanes } from '@troupe/shared/async/key-lanes';
import { LinkedQueue } from '@troupe/shared/async/linked-queue';
import type { Call } from './call.js';

/** The calls of one router that are not with a replica, and the order in which they may go. */
export class WaitingRoom {
  /** Calls that any replica with room may take. */
  readonly queue = new LinkedQueue<Call>();
  /** Every waiting call: in the queue, behind an earlier call of its actor, or parked. */
  readonly calls = new Set<Call>();
  bytes = 0;
  /** One call per actor is out at a time, which keeps their order through every retry. */
  readonly #lanes = new KeyLanes<Call>();
  /** Keyed calls that wait for one replica and no other. */
  readonly #parked = new WeakMap<object, LinkedQueue<Call>>();

  /** Counts a call that has been put in one of the lines. */
  add(call: Call): void {
    this.calls.add(call);
    this.bytes += bodyLength(call.query);
  }

  remove(call: Call): void {
    call.queue?.remove(call);
    if (this.calls.delete(call)) this.bytes -= bodyLength(call.query);
  }

  /** True if it is the call's turn with its actor. If not, it is put in that actor's line. */
  takeTurn(call: Call): boolean {
    return this.#lanes.enter(call.query.key as string, call);
  }

  /** Queues the next call of the same actor, if this one had the turn. */
  endTurn(call: Call): void {
    const { key } = call.query;
    const next = key === undefined ? undefined : this.#lanes.leave(key, call);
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
