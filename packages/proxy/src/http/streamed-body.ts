import type { InputLimits } from '@troupe/protocol/call/input-stream';
import type { OutgoingQuery } from '@troupe/protocol/call/query';
import type { InputSource, InputWriter } from '@troupe/router/input/input-writer';
import { ServeError } from '@troupe/shared/errors/serve-error';
import { receiveTimedOut, StallMeter } from '../limits/stalls.js';
import type { Exchange } from './exchange.js';
import { HttpReply } from './http-reply.js';

/** Passes a request's body on to its handler as it arrives, and reads it only while there is credit. */
export class StreamedBody implements InputSource {
  readonly #input: InputWriter;
  readonly #meter = new StallMeter();
  #receivedBytes = 0;
  /** Only then can the client be the one who is late. */
  #isReading = false;

  constructor(
    private readonly exchange: Exchange,
    query: OutgoingQuery,
    { maxBytes = Number.POSITIVE_INFINITY }: InputLimits,
  ) {
    const { admission } = exchange;
    if (!query.contentEncoding && Number(admission.headers['content-length']) > maxBytes) {
      throw new ServeError(413, `The body is over the limit of ${maxBytes} bytes (maxBytes).`);
    }
    this.#input = admission.submitStream(query, 'body', new HttpReply(exchange), this);
  }

  start(): void {
    const { request, response } = this.exchange;
    if (request.headers.expect !== undefined) response.writeContinue();
    this.#isReading = true;
    request.on('data', this.#add);
    // Node.js ends only a body that is whole. Otherwise the connection closes, which cancels the call.
    request.on('end', () => {
      this.#isReading = false;
      this.#input.end();
    });
  }

  resume(): void {
    this.#isReading = !this.exchange.request.readableEnded;
    this.#meter.reset();
    this.exchange.request.resume();
  }

  /** The rest is read and dropped, since many clients read no answer until they have sent it all. */
  stop(): void {
    this.#isReading = false;
    this.exchange.request.off('data', this.#add).resume();
  }

  sweep(elapsedMs: number): void {
    if (!this.#isReading) return;
    const { gateway, response } = this.exchange;
    const stalledMs = this.#meter.observe(this.#receivedBytes, elapsedMs);
    if (stalledMs < gateway.limits.receiveTimeoutMs) return;
    response.shouldKeepAlive = false;
    this.#input.fail(receiveTimedOut(this.#receivedBytes));
    this.stop();
  }

  readonly #add = (piece: Buffer): void => {
    this.#receivedBytes += piece.length;
    if (this.#input.write(piece)) return;
    this.#isReading = false;
    this.exchange.request.pause();
  };
}
