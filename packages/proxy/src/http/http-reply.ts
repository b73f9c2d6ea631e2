import type { ReplyHead } from '@troupe/protocol/call/query';
import { isTypedClient } from '@troupe/protocol/call/typed-client';
import type { Responder } from '../admission/admission.js';
import { SlicedWriter } from '../limits/sliced-writer.js';
import type { Exchange } from './exchange.js';
import { type LastEvent, takesLastEvent } from './templated-errors.js';

const END_EVENT = 'event: end\ndata: {}\n\n';

/** Writes a replica's reply to the client, at the pace at which the client reads. */
export class HttpReply implements Responder {
  #sendsEvents = false;
  #lastEvent: LastEvent | undefined = undefined;
  #chunks = 0;
  /** Only a stream has one. */
  #writer: SlicedWriter | undefined = undefined;

  constructor(private readonly exchange: Exchange) {}

  result({ status, headers }: ReplyHead, body: Uint8Array): void {
    this.exchange.respond(status, headers, body);
  }

  open({ kind, status, headers }: ReplyHead): void {
    const { request, response, lastEvent } = this.exchange;
    this.#sendsEvents = kind === 'events';
    if (lastEvent && takesLastEvent(headers)) this.#lastEvent = lastEvent;
    // A wrong length would leave stray bytes for the next response on the connection.
    response.strictContentLength = true;
    this.exchange.writeHead(status, headers);
    if (request.method === 'HEAD') {
      // The chunks would go nowhere, and no reader would pace them. Ending cancels the call.
      response.end();
      return;
    }
    this.#writer = this.#startWriter();
    // Sends the head as Latin-1, where `flushHeaders()` would write UTF-8.
    response.write('', 'latin1');
  }

  chunk(bytes: Uint8Array): void {
    if (!this.#writer) return;
    const { gateway, reader } = this.exchange;
    const dropped = gateway.replies.hold(reader, bytes.length);
    if (dropped) throw dropped;
    this.#chunks++;
    this.#writer.write(bytes);
  }

  end(): void {
    const { response } = this.exchange;
    this.#writer?.finish(() => response.end(this.#sendsEvents ? END_EVENT : undefined));
  }

  fail(thrown: Error): void {
    const { exchange } = this;
    const { admission, response } = exchange;
    if (!response.headersSent) {
      exchange.fail(thrown);
      return;
    }
    const error = admission.disclose(thrown);
    exchange.markCut(error);
    this.#writer?.finish(() => {
      if (this.#lastEvent) response.end(this.#lastEvent(error, this.#chunks));
      else if (this.#sendsEvents) {
        const status = isTypedClient(admission.headers.accept) ? `status: ${error.status}\n` : '';
        const data = exchange.errorFormat(error, admission.requestId);
        response.end(`event: error\n${status}data: ${data}\n\n`);
      } else if (response.socket) {
        // The chunks so far are delivered, and the missing last one shows that the transfer broke.
        response.socket.destroySoon();
      } else response.destroy();
    });
  }

  #startWriter(): SlicedWriter {
    const { exchange } = this;
    const { admission, gateway, reader, response } = exchange;
    const writer = new SlicedWriter({
      write: (slice, done) => response.write(slice, done),
      sent(chunk) {
        gateway.replies.release(reader, chunk.length);
        admission.consumed(chunk);
      },
      // Node.js refused the length. The socket closes, which cancels the call.
      failed: (thrown) => {
        this.#writer = undefined;
        exchange.fail(thrown);
      },
    });
    admission.onClosed = () => writer.stop();
    return writer;
  }
}
