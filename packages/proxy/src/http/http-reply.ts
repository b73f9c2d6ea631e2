import type { OutgoingQuery, ReplyHead } from '@troupe/protocol/call/query';
import { stringifyJson } from '@troupe/protocol/codec/json';
import { Call, type CallObserver } from '@troupe/router/call';
import type { Exchange } from './exchange.js';

const END_EVENT = 'event: end\ndata: {}\n\n';

/** Writes a replica's reply to the client, at the pace at which the client reads. */
export class HttpReply implements CallObserver {
  readonly call: Call;
  #sendsEvents = false;
  /** Chunks in the socket's buffer. Their credit goes back when it drains. */
  #unsent: Uint8Array[] | undefined;

  constructor(
    private readonly exchange: Exchange,
    query: OutgoingQuery,
    timeoutMs: number,
  ) {
    this.call = new Call(query, timeoutMs, this);
    exchange.onAbandoned = () => this.call.cancel();
  }

  result({ status, headers }: ReplyHead, body: Uint8Array): void {
    try {
      this.exchange.respond(status, headers, body);
    } catch (error) {
      this.#giveUp(error);
    }
  }

  open({ kind, status, headers }: ReplyHead): void {
    const { response } = this.exchange;
    this.#sendsEvents = kind === 'events';
    // A wrong length would leave stray bytes for the next response on the connection.
    response.strictContentLength = true;
    try {
      this.exchange.writeHead(status, headers);
      // Corked, so that the chunks that came in the same frame share the write. Not the response
      // itself: from Node.js 22 on, one that is ended while corked sends its end before its chunks.
      const { socket } = response;
      socket?.cork();
      response.flushHeaders();
      process.nextTick(() => socket?.uncork());
    } catch (error) {
      this.#giveUp(error);
    }
  }

  chunk(bytes: Uint8Array): void {
    const { response } = this.exchange;
    try {
      if (response.write(bytes) && !this.#unsent) this.call.consumed(bytes);
      else if (this.#unsent) this.#unsent.push(bytes);
      else {
        this.#unsent = [bytes];
        response.once('drain', () => this.#drained());
      }
    } catch (error) {
      this.#giveUp(error);
    }
  }

  end(): void {
    try {
      this.exchange.response.end(this.#sendsEvents ? END_EVENT : undefined);
    } catch (error) {
      this.#giveUp(error);
    }
  }

  fail(error: Error): void {
    const { exchange } = this;
    if (!exchange.response.headersSent) exchange.fail(error);
    else if (this.#sendsEvents) {
      const body = stringifyJson(exchange.errorBody(exchange.disclose(error)));
      exchange.response.end(`event: error\ndata: ${body}\n\n`);
    } else {
      // The chunks so far are delivered, and the missing last one shows that the transfer broke.
      exchange.response.socket?.destroySoon();
    }
  }

  #drained(): void {
    for (const bytes of this.#unsent ?? []) this.call.consumed(bytes);
    this.#unsent = undefined;
  }

  /** Node.js refused the status, a header or the length. */
  #giveUp(error: unknown): void {
    this.call.cancel();
    this.exchange.fail(error);
  }
}
