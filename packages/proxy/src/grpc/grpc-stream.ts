import { Metadata, type ServerInterceptingCallInterface, status } from '@grpc/grpc-js';
import { chooseRequestId } from '@troupe/protocol/call/request-id';
import type { ServeError } from '@troupe/shared/errors/serve-error';
import { ended } from '../admission/admission.js';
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
import { ResponseWriter } from './response-writer.js';
import { toStatus } from './status.js';
import { StreamedMessages } from './streamed-messages.js';

/** With this many requests unanswered, or this many bytes of them, a stream is read no further. */
const MAX_OPEN_REQUESTS = 64;
const MAX_OPEN_BYTES = 16 * 2 ** 20;

/** Resolves when the request's last response has left. It reports its own failures to the client. */
export type StreamedAnswer = (request: GrpcRequest, message: Buffer) => Promise<void>;

/** A call with a stream of requests. Each is admitted, counted and traced as a unary call is. */
export class GrpcStream {
  readonly responses: ResponseWriter;
  readonly #messages: StreamedMessages;
  readonly #headers: Record<string, string>;
  readonly #requestId: string;
  /** Each with the size of its message. */
  readonly #open = new Map<GrpcRequest, number>();
  #openBytes = 0;
  #onFinished: (() => void) | undefined;

  constructor(
    private readonly call: ServerInterceptingCallInterface,
    private readonly rpc: Rpc,
    metadata: Metadata,
    private readonly gateway: Gateway,
  ) {
    const headers = asHeaders(metadata);
    this.#requestId = chooseRequestId(headers['x-request-id']);
    this.#headers = { ...headers, 'x-request-id': this.#requestId };
    this.#messages = new StreamedMessages(takeOverReading(call), encodingOf(call), gateway.bodies);
    this.responses = new ResponseWriter(call, gateway, (error) => {
      this.stop(error);
      resetStream(call);
    });
    dropOverflowedDeadline(call);
    amendStatus(call, (final) => {
      this.responses.stop();
      const trailers = final.metadata ?? new Metadata();
      trailers.set('x-request-id', this.#requestId);
      return { ...final, metadata: trailers };
    });
  }

  /** Whatever ends the reading, the requests that have begun are answered before the status. */
  async serve(answer: StreamedAnswer): Promise<void> {
    let final: Parameters<typeof this.call.sendStatus>[0] = { code: status.OK, details: 'OK' };
    try {
      while (await this.#messages.hasMore()) {
        await this.#begin(answer);
        await this.#until(
          () => this.#open.size < MAX_OPEN_REQUESTS && this.#openBytes < MAX_OPEN_BYTES,
        );
      }
    } catch (thrown) {
      const error = this.gateway.disclose(thrown, this.#requestId);
      this.#messages.interrupt(error);
      final = toStatus(error);
    }
    await this.#until(() => this.#open.size === 0);
    this.call.sendStatus(final);
  }

  /** Takes no more requests, and ends with `error` once those that it has are answered. */
  fail(error: ServeError): void {
    this.#messages.interrupt(error);
  }

  sweep(elapsedMs: number): void {
    this.#messages.sweep(elapsedMs);
    this.responses.sweep(elapsedMs);
  }

  /** Logs and counts the open requests as failed by `error`. */
  stop(error: ServeError): void {
    for (const request of this.#open.keys()) {
      request.code = toStatus(error).code;
      request.admission.cutBy = error;
    }
    this.close();
  }

  close(): void {
    this.responses.close();
    this.#messages.interrupt(ended());
    for (const request of this.#open.keys()) this.#finish(request);
  }

  async #begin(answer: StreamedAnswer): Promise<void> {
    const request = new GrpcRequest(this.call, this.rpc, this.#headers, this.gateway);
    this.#open.set(request, 0);
    const message = await this.#messages.read(request.admission).catch((thrown: unknown) => {
      const error = request.admission.disclose(thrown);
      request.code = toStatus(error).code;
      this.#finish(request);
      throw error;
    });
    if (request.admission.closed) return;
    this.#open.set(request, message.length);
    this.#openBytes += message.length;
    answer(request, message).then(
      () => this.#finish(request),
      (thrown: unknown) => this.responses.cut(request.admission.disclose(thrown)),
    );
  }

  #finish(request: GrpcRequest): void {
    this.#openBytes -= this.#open.get(request) ?? 0;
    this.#open.delete(request);
    request.close();
    this.#onFinished?.();
  }

  async #until(holds: () => boolean): Promise<void> {
    while (!holds()) {
      await new Promise<void>((resolve) => {
        this.#onFinished = resolve;
      });
    }
  }
}
