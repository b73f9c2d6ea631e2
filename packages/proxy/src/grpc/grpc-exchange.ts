import { Metadata, type ServerInterceptingCallInterface, status } from '@grpc/grpc-js';
import type { ServeError } from '@troupe/shared/errors/serve-error';
import type { Gateway } from '../gateway.js';
import {
  amendStatus,
  dropOverflowedDeadline,
  encodingOf,
  resetStream,
  takeOverReading,
} from './bare-call.js';
import { GrpcRequest } from './grpc-request.js';
import type { Rpc } from './grpc-span.js';
import { asHeaders } from './metadata.js';
import { RequestMessage } from './request-message.js';
import { ResponseWriter } from './response-writer.js';
import { toStatus } from './status.js';

/** A unary call, from its headers to its status: one request, one response and one clean-up. */
export class GrpcExchange extends GrpcRequest {
  readonly #request = new RequestMessage(this.admission);
  readonly #response = new ResponseWriter(this.call, this.gateway, (error) => {
    this.stop(error);
    resetStream(this.call);
  });

  constructor(
    call: ServerInterceptingCallInterface,
    rpc: Rpc,
    metadata: Metadata,
    gateway: Gateway,
  ) {
    super(call, rpc, asHeaders(metadata), gateway);
    dropOverflowedDeadline(call);
    amendStatus(call, (final) => {
      this.code ??= final.code;
      this.#response.stop();
      // In the trailers as in the headers, since a call that fails has only the former.
      return { ...final, metadata: this.describeIn(final.metadata ?? new Metadata()) };
    });
  }

  /** Sends the response that `answer` gives, or its error. */
  serve(answer: (exchange: GrpcExchange) => Promise<Uint8Array>): void {
    const succeed = (): void => this.call.sendStatus({ code: status.OK, details: 'OK' });
    answer(this)
      .then((message) => {
        this.#response.hold(message);
        this.#response.write(this, message, succeed);
      })
      .catch((thrown: unknown) => this.fail(thrown));
  }

  readMessage(): Promise<Buffer> {
    return this.#request.read(takeOverReading(this.call), encodingOf(this.call));
  }

  fail(thrown: unknown): void {
    const error = this.admission.disclose(thrown);
    if (!this.admission.closed) this.call.sendStatus(toStatus(error));
  }

  sweep(elapsedMs: number): void {
    this.#request.sweep(elapsedMs);
    this.#response.sweep(elapsedMs);
  }

  /** Logs and counts the call as failed by `error`, for which it is too late to send a status. */
  stop(error: ServeError): void {
    if (this.admission.closed) return;
    this.code = toStatus(error).code;
    this.admission.cutBy = error;
    this.close();
  }

  override close(): void {
    super.close();
    this.#response.close();
  }
}
