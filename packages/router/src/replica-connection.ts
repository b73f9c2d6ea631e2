import {
  type CallerMessage,
  type ReplicaMessage,
  Say,
  toQueryMessage,
} from '@troupe/protocol/call/messages';
import type { WireError } from '@troupe/protocol/call/wire-error';
import { fromWireError } from '@troupe/protocol/call/wire-error';
import { decodeValue } from '@troupe/protocol/codec/codec';
import { LinkedQueue } from '@troupe/shared/async/linked-queue';
import type { Link, LinkHandlers, Transport } from '@troupe/transport/transport';
import type { Call, CallHolder } from './call.js';
import { hashText } from './pick.js';

const FIRST_REDIAL_MS = 50;
const MAX_REDIAL_MS = 1000;
/** A replica that ignores probes for this long is passed over, while there are others. */
const UNRESPONSIVE_MS = 750;
const LOST_CHECK_MS = 100;

export interface ConnectionOwner {
  /** The call's work is over, or it was given an outcome here. */
  finished(call: Call): void;
  /** The call came back without an outcome. */
  returned(call: Call, mayHaveStarted: boolean): void;
  /** The connection's load or state has changed. */
  changed(connection: ReplicaConnection): void;
}

/** A router's link to one replica, and the calls that are with it. */
export class ReplicaConnection implements LinkHandlers<ReplicaMessage>, CallHolder {
  /** `down` also covers the redials that follow. `retired` takes no calls, and ends with its last. */
  state: 'dialling' | 'open' | 'down' | 'retired' = 'dialling';
  readonly idHash: number;
  readonly calls = new Map<number, Call>();
  /** Keyed calls that wait for this replica and no other. */
  readonly parked = new LinkedQueue<Call>();
  /** The replica's queue is full of other routers' calls. Its next reply to us clears this. */
  busy = false;
  #link: Link<CallerMessage>;
  #nextId = 0;
  #redialMs = FIRST_REDIAL_MS;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    readonly id: string,
    private readonly transport: Transport,
    private readonly owner: ConnectionOwner,
  ) {
    this.idHash = hashText(id);
    this.#link = transport.connect(id, this);
  }

  get load(): number {
    return this.calls.size;
  }

  get responsive(): boolean {
    return this.#link.silentMs < UNRESPONSIVE_MS;
  }

  send(call: Call, now: number): void {
    const { query } = call;
    call.holder = this;
    call.id = this.#nextId;
    // Ids stay small integers, which pack into few bytes and are cheap as keys.
    this.#nextId = (this.#nextId + 1) % 2 ** 30;
    this.calls.set(call.id, call);
    const message = toQueryMessage(query, call.id, call.deadline - now, call.timeoutMs);
    call.frame = this.#link.send(message, query.body);
  }

  /** The call keeps its slot until the replica says that the work has really ended. */
  withdraw(call: Call, cause: 'timeout' | 'abort'): void {
    this.#link.send([Say.cancel, call.id, cause]);
  }

  grant(call: Call, credit: number): void {
    this.#link.send([Say.credit, call.id, credit]);
  }

  /**
   * The replica has left the route. A draining one may be blocked for as long as it likes; one that
   * the controller has `lost` is given up on as soon as it stops answering us too.
   */
  retire(lost: boolean): void {
    this.state = 'retired';
    clearTimeout(this.#timer);
    if (this.load === 0) this.#link.close();
    else if (lost) {
      const check = (): void => (this.responsive ? this.retire(true) : this.#link.abort());
      this.#timer = setTimeout(check, LOST_CHECK_MS);
    }
  }

  opened(): void {
    this.state = 'open';
    this.#redialMs = FIRST_REDIAL_MS;
    this.owner.changed(this);
  }

  expecting(): boolean {
    return this.load > 0;
  }

  message(message: ReplicaMessage, body: Uint8Array): void {
    const call = this.calls.get(message[1]);
    if (!call) return;
    switch (message[0]) {
      case Say.chunk:
        call.received(body);
        return;
      case Say.open:
        call.opened({ kind: message[2], status: message[3], headers: message[4] });
        return;
      case Say.result:
        call.settle()?.result({ kind: message[2], status: message[3], headers: message[4] }, body);
        break;
      case Say.end:
        call.settle()?.end();
        break;
      case Say.error:
        call.settle()?.fail(fromWireError(decodeValue(body) as WireError));
        break;
    }
    this.calls.delete(call.id);
    const refusal = message[0] === Say.refused ? message[2] : undefined;
    this.busy = refusal === 'busy' && this.load > 0;
    if (refusal === 'draining') this.state = 'retired';
    if (this.state === 'retired' && this.load === 0) this.retire(false);
    if (refusal) this.owner.returned(call, false);
    else this.owner.finished(call);
    this.owner.changed(this);
  }

  closed(firstUndelivered: number): void {
    // Newest first, since each goes back to the front of the queue.
    const calls = [...this.calls.values()].reverse();
    this.calls.clear();
    this.busy = false;
    clearTimeout(this.#timer);
    if (this.state !== 'retired') {
      this.state = 'down';
      this.#timer = setTimeout(() => {
        this.#link = this.transport.connect(this.id, this);
      }, this.#redialMs);
      this.#redialMs = Math.min(MAX_REDIAL_MS, this.#redialMs * 2);
    }
    for (const call of calls) this.owner.returned(call, call.frame < firstUndelivered);
    this.owner.changed(this);
  }
}
