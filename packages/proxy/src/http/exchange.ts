import type { IncomingMessage, ServerResponse } from 'node:http';
import { mergeResponseHeaders } from '@troupe/protocol/call/response-headers';
import { stringifyJson } from '@troupe/protocol/codec/json';
import type { ServeError } from '@troupe/shared/errors/serve-error';
import type { Access } from '../access/access-record.js';
import { Admission } from '../admission/admission.js';
import type { KnownHeaders } from '../admission/request-headers.js';
import type { Peer } from '../admission/trusted-proxies.js';
import type { Gateway } from '../gateway.js';
import type { Reader } from '../limits/reply-budget.js';
import { SLICE_BYTES, SlicedWriter } from '../limits/sliced-writer.js';
import type { RouteMetrics } from '../request-metrics.js';
import { mergeCorsHeaders } from './cors.js';
import { type ErrorFormat, troupeErrorFormat } from './error-format.js';
import { endHttpSpan, startHttpSpan } from './http-span.js';
import { RequestBody } from './request-body.js';
import type { LastEvent } from './templated-errors.js';

/** What nginx records for a client that left before its answer. */
const CLIENT_LEFT = 499;
const SWITCHING_PROTOCOLS = 101;

/** One HTTP request and its response: the body, the answer, the metrics, and the one clean-up. */
export class Exchange {
  readonly admission: Admission;
  /** The URL up to its query string, still percent-encoded. */
  readonly path: string;
  /** The query string with its `?`, or ''. */
  readonly search: string;
  body: { sweep(elapsedMs: number): void } | undefined = undefined;
  /** Added to whatever response is given: names and values in turn. */
  corsHeaders: string[] | undefined = undefined;
  errorFormat: ErrorFormat = troupeErrorFormat;
  lastEvent: LastEvent | undefined = undefined;
  /** It has become a WebSocket, whose owner closes it. */
  isUpgraded = false;
  readonly #startedAt = performance.now();
  #metrics: RouteMetrics | undefined = undefined;
  #application = '';
  #route = '';
  /** The size of a whole response, which counts as unsent until the exchange closes. */
  #replyBytes = 0;

  constructor(
    readonly request: IncomingMessage,
    readonly response: ServerResponse,
    readonly gateway: Gateway,
    readonly reader: Reader & Peer,
  ) {
    this.admission = new Admission(
      gateway,
      request.headers as KnownHeaders,
      request.rawHeaders,
      reader,
    );
    const url = originForm(request.url ?? '/');
    const mark = url.indexOf('?');
    this.path = mark < 0 ? url : url.slice(0, mark);
    this.search = mark < 0 ? '' : url.slice(mark);
  }

  /** Counts and traces this request under labels from the routing table, never from the client. */
  attribute(application: string, route: string): void {
    this.#application = application;
    this.#route = route;
    this.#metrics = this.gateway.httpMetrics.of(application, route);
    this.admission.span = startHttpSpan(this, application, route);
  }

  /** `onBody` is not called if the body is refused, or if the client leaves first. */
  readBody(onBody: (pieces: Uint8Array[]) => void): void {
    this.body = RequestBody.read(this, onBody);
  }

  /** With the application's headers and the request's id. It may add to `own` itself. */
  withAddedHeaders(own: string[]): string[] {
    const added = this.admission.responseHeaders;
    const headers = added ? mergeResponseHeaders(own, added) : own;
    headers.push('x-request-id', this.admission.requestId);
    return headers;
  }

  /** Starts the response. `own` holds names and values in turn, and may be added to. */
  writeHead(status: number, own: string[]): void {
    const headers = this.withAddedHeaders(own);
    if (this.gateway.draining) headers.push('connection', 'close');
    const cors = this.corsHeaders;
    this.response.writeHead(status, cors ? mergeCorsHeaders(headers, cors) : headers);
  }

  respond(status: number, headers: string[], content: Uint8Array | string): void {
    if (this.admission.closed) return;
    // Node.js joins the head to a string body, and would write both as UTF-8. Headers are Latin-1.
    const body = typeof content === 'string' ? Buffer.from(content) : content;
    const dropped = this.gateway.replies.hold(this.reader, body.length);
    if (dropped) {
      this.fail(dropped);
      return;
    }
    this.gateway.replies.release(this.reader, this.#replyBytes);
    this.#replyBytes = body.length;

    const bodiless = status === 204 || status === 304;
    // The answer to a HEAD may state the length of the body that it leaves out.
    const stated = this.request.method === 'HEAD' && body.length === 0;
    if (!bodiless && !stated) headers.push('content-length', `${body.length}`);
    this.writeHead(status, headers);
    if (bodiless) this.response.end();
    else if (body.length <= SLICE_BYTES) this.response.end(body);
    else this.#endInSlices(body);
  }

  respondJson(status: number, value: unknown, headers: string[] = []): void {
    this.respond(status, [...headers, 'content-type', 'application/json'], stringifyJson(value));
  }

  /** Answers with what the client may see of the error, or breaks a response that has begun. */
  fail(thrown: unknown, headers: string[] = []): void {
    const error = this.admission.disclose(thrown);
    if (this.response.headersSent) {
      this.markCut(error);
      this.response.destroy();
      return;
    }
    const retry = error.status === 503 ? ['retry-after', '1'] : [];
    const body = this.errorFormat(error, this.admission.requestId);
    this.respond(error.status, [...headers, ...retry, 'content-type', 'application/json'], body);
  }

  /** For a failure that the response's status cannot tell of. The request is logged under it. */
  markCut(error: ServeError): void {
    if (!this.admission.closed) this.admission.cutBy ??= error;
  }

  /** The connection calls this once: when the response is complete, or the socket is gone. */
  close(): void {
    const { admission, response } = this;
    admission.close();
    this.gateway.replies.release(this.reader, this.#replyBytes);
    const otherStatus = this.isUpgraded ? SWITCHING_PROTOCOLS : CLIENT_LEFT;
    const sentStatus = response.headersSent ? response.statusCode : otherStatus;
    const seconds = (performance.now() - this.#startedAt) / 1000;
    const status = admission.cutBy?.status ?? sentStatus;
    this.#metrics?.record(status, seconds);
    if (admission.span) endHttpSpan(admission.span, sentStatus, admission.cutBy);
    // Probes and the proxy's other routes are neither counted nor logged.
    if (this.#metrics && this.gateway.accessLog.wants(status, admission))
      this.#log(status, seconds);
  }

  #log(status: number, seconds: number): void {
    const access: Access = {
      protocol: this.isUpgraded ? 'websocket' : 'http',
      asked: `${this.request.method} ${this.path}`,
      application: this.#application,
      route: this.#route,
      status,
      seconds,
    };
    this.gateway.accessLog.add(access, this.admission);
  }

  #endInSlices(body: Uint8Array): void {
    const { response } = this;
    const writer = new SlicedWriter({
      write: (slice, done) => response.write(slice, done),
      sent: () => {},
      failed: (thrown) => this.fail(thrown),
    });
    this.admission.onClosed = () => writer.stop();
    writer.write(body);
    writer.finish(() => response.end());
  }
}

/** A client may send `http://host/path`, and dot segments must not reach past a route's prefix. */
export function originForm(url: string): string {
  if (url[0] === '/' && !/\/(\.|%2e)|\\/i.test(url)) return url;
  const parsed = URL.parse(url[0] === '/' ? `http://host${url}` : url);
  return parsed ? parsed.pathname + parsed.search : url;
}
