import { type Metadata, type ServerInterceptingCallInterface, status } from '@grpc/grpc-js';
import { GRPC_CLIENT_ERRORS } from '@troupe/shared/metrics/catalogue';
import type { Access } from '../access/access-record.js';
import { Admission } from '../admission/admission.js';
import type { KnownHeaders } from '../admission/request-headers.js';
import { plainAddress } from '../admission/trusted-proxies.js';
import type { Gateway } from '../gateway.js';
import { endGrpcSpan, type Rpc, startGrpcSpan } from './grpc-span.js';
import { addHeaders } from './metadata.js';
import { toHttpStatus } from './status.js';

/** A client gives up by its own clock, which started a little before ours. */
const DEADLINE_SLACK_MS = 25;

/** One request of a gRPC call, which may have many: its admission, its metrics and its span. */
export class GrpcRequest {
  readonly admission: Admission;
  /** Its outcome, once it has one. */
  code: status | undefined;
  readonly #startedAt = performance.now();
  #labels: [application: string, route: string] = ['', ''];

  constructor(
    protected readonly call: ServerInterceptingCallInterface,
    private readonly rpc: Rpc,
    /** The call's metadata, as HTTP headers. */
    readonly headers: KnownHeaders & Record<string, string>,
    readonly gateway: Gateway,
  ) {
    const peer = {
      address: plainAddress(call.getConnectionInfo().remoteAddress),
      host: call.getHost(),
    };
    this.admission = new Admission(gateway, headers, Object.entries(headers).flat(), peer);
  }

  get remainingMs(): number {
    return Number(this.call.getDeadline()) - Date.now();
  }

  /** Text metadata is ASCII only, so any other key comes as UTF-8 in binary metadata. */
  get key(): string | undefined {
    const encoded = this.headers['x-troupe-key-bin'];
    return encoded === undefined
      ? this.headers['x-troupe-key']
      : Buffer.from(encoded, 'base64').toString();
  }

  /** Counts and traces this request under labels from the routing table, never from the client. */
  attribute(application: string, route: string): void {
    if (this.admission.closed) return;
    this.#labels = [application, route];
    this.admission.span = startGrpcSpan(this.rpc, this.admission, application, route);
  }

  /** Adds the request's id, and what the application wants sent with the answer. */
  describeIn(metadata: Metadata): Metadata {
    addHeaders(metadata, this.admission.responseHeaders ?? []);
    metadata.set('x-request-id', this.admission.requestId);
    return metadata;
  }

  close(): void {
    const { admission, gateway } = this;
    if (admission.closed) return;
    const hasExpired = this.remainingMs < DEADLINE_SLACK_MS;
    const code = this.code ?? (hasExpired ? status.DEADLINE_EXCEEDED : status.CANCELLED);
    // One that was answered just in time has not timed out, and must not count against a canary.
    const wasCutOff = code === status.DEADLINE_EXCEEDED || code === status.CANCELLED;
    admission.close(hasExpired && wasCutOff ? 'timeout' : 'abort');
    const seconds = (performance.now() - this.#startedAt) / 1000;
    gateway.grpcMetrics.of(...this.#labels).record(status[code], seconds);
    if (admission.span) endGrpcSpan(admission.span, code);
    const httpStatus = toHttpStatus(code, admission.cutBy ?? admission.error);
    if (httpStatus >= 400 && httpStatus < 500) this.#countClientError(code);
    this.#log(code, httpStatus, seconds);
  }

  /** The status alone cannot tell: a 429 is `UNAVAILABLE` like a 503, and a 409 `UNKNOWN` like a 501. */
  #countClientError(code: status): void {
    const [application, route] = this.#labels;
    const labels = { application, route, status: status[code] };
    this.gateway.recorder.counter(GRPC_CLIENT_ERRORS, labels).inc();
  }

  #log(code: status, httpStatus: number, seconds: number): void {
    const { admission, gateway } = this;
    if (!gateway.accessLog.wants(httpStatus, admission)) return;
    const [application, route] = this.#labels;
    const access: Access = {
      protocol: 'grpc',
      asked: `${this.rpc.service}/${this.rpc.method}`,
      application,
      route,
      status: httpStatus,
      grpcStatus: status[code],
      seconds,
    };
    gateway.accessLog.add(access, admission);
  }
}
