import type { Refusal } from '@troupe/protocol/call/messages';
import {
  type CallerMessage,
  type ReplicaMessage,
  toQueryMessage,
} from '@troupe/protocol/call/messages';
import type { Capability } from '@troupe/protocol/version';
import type { Link, LinkHandlers, Transport } from '@troupe/transport/transport';
import { hashText } from './balance/pick.js';
import type { Call, Seat } from './call.js';

const FIRST_REDIAL_MS = 50;
const MAX_REDIAL_MS = 1000;
/** A replica that ignores probes for this long is passed over, while there are others. */
const UNRESPONSIVE_MS = 750;
const LOST_CHECK_MS = 100;

export interface ConnectionEvents {
  /** A message about one of the connection's calls. */
  heard(connection: ReplicaConnection, call: Call, message: ReplicaMessage, body: Uint8Array): void;
  /** The link has closed under these calls, which are oldest first. */
  lost(calls: Call[], firstUndelivered: number): void;
  /** The connection's state has changed. */
  changed(connection: ReplicaConnection): void;
}

/** A router's link to one replica, kept dialled, and a table of the calls that hold a slot there. */
export class ReplicaConnection implements LinkHandlers<ReplicaMessage> {
  /** `down` also covers the redials that follow. `retired` takes no calls, and ends with its last. */
  state: 'dialling' | 'open' | 'down' | 'retired' = 'dialling';
  readonly carriesCalls = true;
  readonly idHash: number;
  readonly calls = new Map<number, Call>();
  /** The replica's queue is full of other routers' calls. Its next reply to us clears this. */
  busy = false;
  /** Those of its calls that are behind another of their actor's, and so take no slot. */
  followers = 0;
  #link: Link<CallerMessage>;
  #nextId = 0;
  #redialMs = FIRST_REDIAL_MS;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    readonly id: string,
    private readonly transport: Transport,
    private readonly events: ConnectionEvents,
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

  send(call: Call, now: number): Seat {
    call.replica = this.id;
    const { query } = call;
    const id = this.#nextId;
    // Ids stay small integers, which pack into few bytes and are cheap as keys.
    this.#nextId = (id + 1) % 2 ** 30;
    this.calls.set(id, call);
    const message = toQueryMessage(query, id, call.deadline - now, call.timeoutMs);
    return { connection: this, id, frame: this.#link.send(message, query.body) };
  }

  tell(message: CallerMessage, body?: Uint8Array): void {
    this.#link.send(message, body);
  }

  peerCan(capability: Capability): boolean {
    return this.#link.peerCan(capability);
  }

  /** The replica has said its last word on a call, which frees the slot. */
  release(id: number, refusal?: Refusal): void {
    this.calls.delete(id);
    this.busy = refusal !== undefined && refusal !== 'draining' && this.load > 0;
    if (refusal === 'draining') this.state = 'retired';
    if (this.state === 'retired' && this.load === 0) this.retire(false);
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
    if (this.state !== 'retired') this.state = 'open';
    this.#redialMs = FIRST_REDIAL_MS;
    this.events.changed(this);
  }

  expecting(): boolean {
    return this.load > 0;
  }

  message(message: ReplicaMessage, body: Uint8Array): void {
    const call = this.calls.get(message[1]);
    if (call) this.events.heard(this, call, message, body);
  }

  closed(firstUndelivered: number): void {
    const calls = [...this.calls.values()];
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
    this.events.lost(calls, firstUndelivered);
    this.events.changed(this);
  }
}
