import { Metadata, type ServerInterceptingCallInterface, status } from '@grpc/grpc-js';
import type { ServeError } from '@troupe/shared/errors/serve-error';
import { Admission } from '../admission/admission.js';
import type { KnownHeaders } from '../admission/request-headers.js';
import { plainAddress } from '../admission/trusted-proxies.js';
import type { Gateway } from '../gateway.js';
import type { Reader } from '../limits/reply-budget.js';
import { SLICE_BYTES, SlicedWriter } from '../limits/sliced-writer.js';
import { StallMeter, sendTimedOut } from '../limits/stalls.js';
import {
  amendStatus,
  dropOverflowedDeadline,
  encodingOf,
  resetStream,
  streamOf,
  takeOverReading,
} from './bare-call.js';
import { endGrpcSpan, startGrpcSpan } from './grpc-span.js';
import { addHeaders, asHeaders } from './metadata.js';
import { PREFIX_BYTES, RequestMessage } from './request-message.js';
import { toStatus } from './status.js';

/** A client gives up by its own clock, which started a little before ours. */
const DEADLINE_SLACK_MS = 25;

/** One `Call`, from its headers to its status: the messages, the metrics, and the one clean-up. */
export class GrpcExchange implements Reader {
  /** The metadata, as HTTP headers. */
  readonly headers: KnownHeaders & Record<string, string>;
  readonly admission: Admission;
  readonly #request: RequestMessage;
  readonly #sending = new StallMeter();
  readonly #startedAt = performance.now();
  #writer: SlicedWriter | undefined;
  #labels: [application: string, route: string] = ['', ''];
  #code: status | undefined;

  constructor(
    private readonly call: ServerInterceptingCallInterface,
    metadata: Metadata,
    readonly gateway: Gateway,
  ) {
    this.headers = asHeaders(metadata);
    const peer = {
      address: plainAddress(call.getConnectionInfo().remoteAddress),
      host: call.getHost(),
    };
    this.admission = new Admission(
      gateway,
      this.headers,
      Object.entries(this.headers).flat(),
      peer,
    );
    this.#request = new RequestMessage(this.admission);
    dropOverflowedDeadline(call);
    amendStatus(call, (final) => {
      this.#code ??= final.code;
      this.#writer?.stop();
      return { ...final, metadata: this.#complete(final.metadata ?? new Metadata()) };
    });
  }

  get remainingMs(): number {
    return Number(this.call.getDeadline()) - Date.now();
  }

  get stalledMs(): number {
    return this.#sending.stalledMs;
  }

  /** Counts and traces this call under labels from the routing table, never from the client. */
  attribute(application: string, route: string): void {
    if (this.admission.closed) return;
    this.#labels = [application, route];
    this.admission.span = startGrpcSpan(this.admission, application, route);
  }

  readMessage(): Promise<Buffer> {
    return this.#request.read(takeOverReading(this.call), encodingOf(this.call));
  }

  /** Throws if the proxy has no room to hold the message until the client has read it. */
  respond(message: Uint8Array): void {
    const { call } = this;
    if (this.admission.closed || this.#code !== undefined) return;
    const dropped = this.gateway.replies.hold(this, message.length);
    if (dropped) throw dropped;
    // Not before: a client's retry policy gives up on a call once it has had headers.
    call.sendMetadata(this.#complete(new Metadata()));
    const prefix = Buffer.alloc(PREFIX_BYTES);
    prefix.writeUInt32BE(message.length, 1);
    // A slice that is stuck in a stalled connection outlives the call, and must not pin the rest.
    const isSliced = message.length > SLICE_BYTES;
    this.#writer = new SlicedWriter({
      write: (slice, done) => streamOf(call).write(isSliced ? Buffer.from(slice) : slice, done),
      sent: (chunk) => chunk !== prefix && call.sendStatus({ code: status.OK, details: 'OK' }),
      failed: (thrown) => this.cut(this.admission.disclose(thrown)),
    });
    this.#writer.write(prefix);
    this.#writer.write(message);
  }

  fail(thrown: unknown): void {
    const error = this.admission.disclose(thrown);
    if (!this.admission.closed) this.call.sendStatus(toStatus(error));
  }

  sweep(elapsedMs: number): void {
    this.#request.sweep(elapsedMs);
    if (!this.#writer) return;
    const stalledMs = this.#sending.observe(this.#writer.sentBytes, elapsedMs);
    if (stalledMs >= this.gateway.limits.sendTimeoutMs) this.cut(sendTimedOut(stalledMs));
  }

  cut(error: ServeError): void {
    this.stop(error);
    resetStream(this.call);
  }

  /** Logs and counts the call as failed by `error`, for which it is too late to send a status. */
  stop(error: ServeError): void {
    if (this.admission.closed) return;
    this.#code = toStatus(error).code;
    this.gateway.logCut(error, this.admission.requestId);
    this.close();
  }

  close(): void {
    const { admission, gateway } = this;
    if (admission.closed) return;
    const hasExpired = this.remainingMs < DEADLINE_SLACK_MS;
    const code = this.#code ?? (hasExpired ? status.DEADLINE_EXCEEDED : status.CANCELLED);
    admission.close(hasExpired ? 'timeout' : 'abort');
    this.#writer?.stop();
    gateway.replies.releaseAll(this);
    const seconds = (performance.now() - this.#startedAt) / 1000;
    gateway.grpcMetrics.of(...this.#labels).record(status[code], seconds);
    if (admission.span) endGrpcSpan(admission.span, code);
  }

  /** For headers and trailers alike, since a call that fails has only the latter. */
  #complete(metadata: Metadata): Metadata {
    addHeaders(metadata, this.admission.responseHeaders ?? []);
    metadata.set('x-request-id', this.admission.requestId);
    return metadata;
  }
}
