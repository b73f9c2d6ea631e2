import { setImmediate as nextTurn } from 'node:timers/promises';
import { type InputStreams, PROGRESS_PERIOD_MS } from '@troupe/protocol/call/input-stream';
import { type ItemMessage, Say } from '@troupe/protocol/call/messages';
import { fromWireError, type WireError } from '@troupe/protocol/call/wire-error';
import { decodeValue } from '@troupe/protocol/codec/codec';
import { toError } from '@troupe/shared/errors/thrown';
import type { Invocation } from '../../calls/invocation.js';
import { readResponseHeaders } from '../../output/response-headers.js';
import { Inbox } from './inbox.js';

/** The input streams of one call, and what they do to its deadline. */
export class Inputs {
  readonly inboxes: readonly Inbox[];
  /** The caller has been told to send. */
  accepted = false;
  #turnBegan = 0;
  #turn: Promise<void> | undefined;

  constructor(
    private readonly invocation: Invocation,
    private readonly streams: InputStreams,
  ) {
    this.inboxes = streams.forms.map(([place, form]) => new Inbox(invocation, place, form));
  }

  /** The client's connection has become a WebSocket, so the reply is made of messages. */
  get isOpenSocket(): boolean {
    return this.accepted && this.inboxes[0]?.form === 'socket';
  }

  /** Call it last before the handler: from here on, the call cannot go to another replica. */
  accept(): void {
    const { invocation } = this;
    if (invocation.cancellation) throw invocation.cancellation;
    const isSocket = this.inboxes[0]?.form === 'socket';
    const headers = isSocket ? readResponseHeaders(invocation) : undefined;
    this.accepted = true;
    this.#turnBegan = performance.now();
    if (this.streams.endless) invocation.deadline = Number.POSITIVE_INFINITY;
    invocation.session.link.send([Say.accept, invocation.id, headers]);
  }

  hear(message: ItemMessage, body: Uint8Array): void {
    const inbox = this.inboxes.find(({ place }) => place === message[2]);
    if (!inbox || this.invocation.cancellation) return;
    if (!this.streams.endless) this.invocation.renewDeadline(performance.now());
    if (message[0] === Say.item) inbox.push(body, message[3]);
    else inbox.end(body.length > 0 ? decodeFailure(body) : undefined);
  }

  /**
   * The handler asks for an item, so it has finished with the last. One that never has to wait for
   * its input would keep the event loop from turning, so now and then this gives a turn to wait for.
   */
  pace(inbox: Inbox): Promise<void> | undefined {
    if (inbox.failure) return undefined;
    const now = performance.now();
    this.invocation.renewDeadline(now);
    if (this.#turn || now - this.#turnBegan < PROGRESS_PERIOD_MS) return this.#turn;
    if (!this.streams.endless) inbox.grant();
    this.#turn = nextTurn().then(() => {
      this.#turn = undefined;
      this.#turnBegan = performance.now();
    });
    return this.#turn;
  }

  /**
   * A handle reads far ahead of its callee, so a handler that has passed its input on may take no
   * item for a long time. Its callee's progress then counts as its own.
   */
  readElsewhere(): void {
    if (!this.accepted || this.streams.endless) return;
    this.invocation.renewDeadline(performance.now());
    this.inboxes[0]?.grant();
  }

  /** Every read from now on throws `reason`. */
  break(reason: Error): void {
    for (const inbox of this.inboxes) inbox.break(reason);
  }

  /** The caller has gone from a call that goes on. Input that had all arrived can still be read. */
  cutOff(): void {
    for (const inbox of this.inboxes) {
      inbox.end(new DOMException('The caller has gone.', 'AbortError'));
    }
  }
}

function decodeFailure(body: Uint8Array): Error {
  try {
    return fromWireError(decodeValue(body) as WireError);
  } catch (thrown) {
    return toError(thrown);
  }
}
