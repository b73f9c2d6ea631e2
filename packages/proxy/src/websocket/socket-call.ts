import type { OutgoingQuery, ReplyHead } from '@troupe/protocol/call/query';
import type { InputSource, InputWriter } from '@troupe/router/input/input-writer';
import type { Responder } from '../admission/admission.js';
import type { Exchange } from '../http/exchange.js';
import { HttpReply } from '../http/http-reply.js';
import type { OpenSocket } from './open-socket.js';

/** Gives nothing if the client has left meanwhile. */
type Upgrade = (input: InputWriter) => OpenSocket | undefined;

/**
 * The call of a WebSocket. It is upgraded only when a replica accepts it, so until then any answer,
 * such as middleware's, is an HTTP response.
 */
export class SocketCall implements Responder, InputSource {
  readonly #input: InputWriter;
  #responder: Responder;
  #socket: OpenSocket | undefined = undefined;

  constructor(
    exchange: Exchange,
    query: OutgoingQuery,
    private upgrade: Upgrade | undefined,
  ) {
    this.#responder = new HttpReply(exchange);
    this.#input = exchange.admission.submitStream(query, 'socket', this, this);
  }

  start(): void {
    this.#socket = this.upgrade?.(this.#input);
    this.#responder = this.#socket ?? this.#responder;
    // It holds all that the handshake needed, and the socket may stay for days.
    this.upgrade = undefined;
  }

  resume(): void {
    this.#socket?.resumeInput();
  }

  stop(): void {
    this.#socket?.stopInput();
  }

  result(head: ReplyHead, body: Uint8Array): void {
    this.#responder.result(head, body);
  }

  open(head: ReplyHead): void {
    this.#responder.open(head);
  }

  chunk(bytes: Uint8Array): void {
    this.#responder.chunk(bytes);
  }

  end(): void {
    this.#responder.end();
  }

  fail(error: Error): void {
    this.#responder.fail(error);
  }
}
