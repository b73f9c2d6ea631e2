import {
  Metadata,
  ServerInterceptingCall,
  type ServerInterceptingCallInterface,
  type StatusObject,
  status,
} from '@grpc/grpc-js';
import { packHeaders } from '@troupe/protocol/call/query';
import { chooseRequestId } from '@troupe/protocol/call/request-id';
import type { ServeError } from '@troupe/shared/errors/serve-error';
import { type Span, tracer } from '@troupe/shared/tracing/tracer';
import type { Gateway } from '../gateway.js';
import { type KnownHeaders, traceOf } from '../http/request-headers.js';
import { dropOverflowedDeadline, onBytesArrived, widenUploadWindow } from './bare-call.js';
import { toStatus } from './status.js';

export const SERVICE_NAME = 'bentoml.grpc.v1.BentoService';

/** A client gives up by its own clock, which started a little before ours. */
const DEADLINE_SLACK_MS = 25;
/** The codes that OpenTelemetry counts as the server's failures. */
const SERVER_FAULTS = new Set([
  status.UNKNOWN,
  status.DEADLINE_EXCEEDED,
  status.UNIMPLEMENTED,
  status.INTERNAL,
  status.UNAVAILABLE,
]);

const byMetadata = new WeakMap<Metadata, GrpcExchange>();

/** One `Call`, from its headers to its status: the id, the metrics, and the one clean-up. */
export class GrpcExchange {
  /** The metadata, as HTTP headers. */
  headers: KnownHeaders & Record<string, string> = {};
  requestId = '';
  span: Span | undefined;
  /** Called if the call is over before it was answered. */
  onAbandoned: ((cause: 'timeout' | 'abort') => void) | undefined;
  /** What grpc-js is to use in place of the bare call. */
  readonly intercepted: ServerInterceptingCall;
  readonly #startedAt = performance.now();
  #labels: [application: string, route: string] = ['', ''];
  #code: status | undefined;
  #heldBytes = 0;
  #closed = false;

  static of(metadata: Metadata): GrpcExchange {
    return byMetadata.get(metadata) as GrpcExchange;
  }

  constructor(
    private readonly call: ServerInterceptingCallInterface,
    readonly gateway: Gateway,
    onClosed: () => void,
  ) {
    // grpc-js answers an oversized message and a passed deadline itself, beneath any interceptor.
    const sendStatus = call.sendStatus.bind(call);
    call.sendStatus = (final) => sendStatus(this.#complete(final));
    dropOverflowedDeadline(call);
    widenUploadWindow(call);
    onBytesArrived(call, (count) => {
      const refusal = this.holdUpTo(this.#heldBytes + count);
      if (refusal) call.sendStatus(toStatus(refusal));
    });
    this.intercepted = new ServerInterceptingCall(call, {
      start: (next) =>
        next({
          onReceiveMetadata: (metadata, pass) => pass(this.#begin(metadata)),
          // Despite its name, this comes once at the end of every call.
          onCancel: () => {
            this.#close();
            onClosed();
          },
        }),
    });
  }

  get closed(): boolean {
    return this.#closed;
  }

  get remainingMs(): number {
    return Number(this.call.getDeadline()) - Date.now();
  }

  get packedHeaders(): string {
    return packHeaders(Object.entries(this.headers).flat());
  }

  /** Counts and traces this call under labels from the routing table, never from the client. */
  attribute(application: string, route: string): void {
    this.#labels = [application, route];
    this.span = tracer?.start(`${SERVICE_NAME}/Call`, {
      parent: traceOf(this.headers),
      kind: 'server',
      attributes: {
        'rpc.system': 'grpc',
        'rpc.service': SERVICE_NAME,
        'rpc.method': 'Call',
        'troupe.application': application,
        'troupe.route': route,
        'troupe.request_id': this.requestId,
      },
    });
  }

  /** Holds that much of the proxy's budget until the call ends, or says why it cannot. */
  holdUpTo(totalBytes: number): ServeError | undefined {
    if (this.#closed || totalBytes <= this.#heldBytes) return undefined;
    const refusal = this.gateway.bodies.hold(totalBytes - this.#heldBytes);
    if (!refusal) this.#heldBytes = totalBytes;
    return refusal;
  }

  replyMetadata(metadata = new Metadata()): Metadata {
    metadata.set('x-request-id', this.requestId);
    return metadata;
  }

  disclose(thrown: unknown): StatusObject {
    return toStatus(this.gateway.disclose(thrown, this.requestId));
  }

  #begin(metadata: Metadata): Metadata {
    byMetadata.set(metadata, this);
    const asText = (value: string | Buffer): string =>
      typeof value === 'string' ? value : value.toString('base64');
    const entries = Object.entries(metadata.toJSON());
    this.headers = Object.fromEntries(
      entries.map(([name, all]) => [name, all.map(asText).join(', ')]),
    );
    this.requestId = chooseRequestId(this.headers['x-request-id']);
    return metadata;
  }

  #complete<Final extends { code: status; metadata?: Metadata | null }>(final: Final): Final {
    this.#code ??= final.code;
    return { ...final, metadata: this.replyMetadata(final.metadata ?? undefined) };
  }

  #close(): void {
    this.#closed = true;
    const hasExpired = this.remainingMs < DEADLINE_SLACK_MS;
    const code = this.#code ?? (hasExpired ? status.DEADLINE_EXCEEDED : status.CANCELLED);
    this.onAbandoned?.(hasExpired ? 'timeout' : 'abort');
    const { bodies, grpcMetrics } = this.gateway;
    bodies.release(this.#heldBytes);
    const seconds = (performance.now() - this.#startedAt) / 1000;
    grpcMetrics.of(...this.#labels).record(status[code], seconds);
    this.span?.setAttributes({ 'rpc.grpc.status_code': code });
    this.span?.end(SERVER_FAULTS.has(code) ? new Error(`gRPC ${status[code]}`) : undefined);
  }
}
