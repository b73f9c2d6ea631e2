import type { IncomingMessage, ServerResponse } from 'node:http';
import { chooseRequestId } from '@troupe/protocol/call/request-id';
import { stringifyJson } from '@troupe/protocol/codec/json';
import type { ServeError } from '@troupe/shared/errors/serve-error';
import { type Span, tracer } from '@troupe/shared/tracing/tracer';
import type { Gateway } from '../gateway.js';
import type { RouteMetrics } from '../request-metrics.js';
import { mergeCorsHeaders } from './cors.js';
import { type KnownHeaders, traceOf } from './request-headers.js';

/** What nginx records for a client that left before its answer. */
const CLIENT_LEFT = 499;

/** One HTTP request and its response: the id, the body, the metrics, and the one clean-up. */
export class Exchange {
  readonly headers: KnownHeaders;
  readonly requestId: string;
  /** The URL up to its query string, still percent-encoded. */
  readonly path: string;
  /** The query string with its `?`, or ''. */
  readonly search: string;
  span: Span | undefined = undefined;
  /** Called if the client leaves before the response is complete. */
  onAbandoned: (() => void) | undefined = undefined;
  /** Added to whatever response is given: names and values in turn. */
  corsHeaders: string[] | undefined = undefined;
  readonly #startedAt = performance.now();
  #metrics: RouteMetrics | undefined;
  #heldBytes = 0;
  #closed = false;

  constructor(
    readonly request: IncomingMessage,
    readonly response: ServerResponse,
    readonly gateway: Gateway,
  ) {
    this.headers = request.headers as KnownHeaders;
    this.requestId = chooseRequestId(this.headers['x-request-id']);
    const url = originForm(request.url ?? '/');
    const mark = url.indexOf('?');
    this.path = mark < 0 ? url : url.slice(0, mark);
    this.search = mark < 0 ? '' : url.slice(mark);
  }

  get closed(): boolean {
    return this.#closed;
  }

  /** Counts and traces this request under labels from the routing table, never from the client. */
  attribute(application: string, route: string): void {
    this.#metrics = this.gateway.httpMetrics.of(application, route);
    this.span = tracer?.start(`${this.request.method} ${route}`.trim(), {
      parent: traceOf(this.headers),
      kind: 'server',
      attributes: {
        'http.request.method': this.request.method,
        'http.route': route,
        'url.path': this.path,
        'troupe.application': application,
        'troupe.request_id': this.requestId,
      },
    });
  }

  /**
   * Reads the whole body within the limits, and holds it against the budget until the response
   * ends. If the client leaves first, neither callback is called.
   */
  readBody(onBody: (pieces: Uint8Array[]) => void, onError: (error: ServeError) => void): void {
    const { request, headers } = this;
    const { bodies } = this.gateway;
    const declared = Number(headers['content-length'] ?? 0);
    const oversized = bodies.checkSize(declared);
    if (oversized) {
      onError(oversized);
      return;
    }
    if (declared === 0 && headers['transfer-encoding'] === undefined) {
      onBody([]);
      return;
    }
    if (request.headers.expect !== undefined) this.response.writeContinue();

    let chunks: Buffer[] | undefined = [];
    const finish = (): void => {
      if (!chunks || this.#closed) return;
      const pieces = chunks;
      chunks = undefined;
      onBody(pieces);
    };
    request.on('data', (chunk: Buffer) => {
      if (!chunks || this.#closed) return;
      const refusal = bodies.checkSize(this.#heldBytes + chunk.length) ?? bodies.hold(chunk.length);
      if (refusal) {
        chunks = undefined;
        onError(refusal);
        return;
      }
      this.#heldBytes += chunk.length;
      chunks.push(chunk);
      if (this.#heldBytes === declared) finish();
    });
    if (declared === 0) request.on('end', finish);
  }

  /** Starts the response. `headers` holds names and values in turn, and is added to. */
  writeHead(status: number, headers: string[]): void {
    headers.push('x-request-id', this.requestId);
    if (this.gateway.draining) headers.push('connection', 'close');
    const cors = this.corsHeaders;
    this.response.writeHead(status, cors ? mergeCorsHeaders(headers, cors) : headers);
  }

  respond(status: number, headers: string[], body: Uint8Array | string): void {
    const bodiless = status === 204 || status === 304;
    // The answer to a HEAD may state the length of the body that it leaves out.
    const stated = this.request.method === 'HEAD' && body.length === 0;
    if (!bodiless && !stated) headers.push('content-length', `${Buffer.byteLength(body)}`);
    this.writeHead(status, headers);
    this.response.end(bodiless ? undefined : body);
  }

  respondJson(status: number, value: unknown, headers: string[] = []): void {
    this.respond(status, [...headers, 'content-type', 'application/json'], stringifyJson(value));
  }

  /** Answers with what the client may see of the error. */
  fail(thrown: unknown, headers: string[] = []): void {
    const error = this.disclose(thrown);
    if (this.response.headersSent) {
      this.response.destroy();
      return;
    }
    const retry = error.status === 503 ? ['retry-after', '1'] : [];
    this.respondJson(error.status, this.errorBody(error), [...headers, ...retry]);
  }

  disclose(thrown: unknown): ServeError {
    return this.gateway.disclose(thrown, this.requestId);
  }

  errorBody({ code, message, details }: ServeError): object {
    return { error: { code, message, requestId: this.requestId, details } };
  }

  /** The server calls this when the response is complete, or its connection is gone. */
  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    const { headersSent, statusCode, writableEnded } = this.response;
    if (!writableEnded) this.onAbandoned?.();
    this.gateway.bodies.release(this.#heldBytes);
    const status = headersSent ? statusCode : CLIENT_LEFT;
    this.#metrics?.record(status, (performance.now() - this.#startedAt) / 1000);
    this.span?.setAttributes({ 'http.response.status_code': status });
    this.span?.end(status >= 500 ? new Error(`HTTP ${status}`) : undefined);
  }
}

/** A client may send `http://host/path`, and dot segments must not reach past a route's prefix. */
function originForm(url: string): string {
  if (url[0] === '/' && !/\/(\.|%2e)|\\/i.test(url)) return url;
  const parsed = URL.parse(url[0] === '/' ? `http://host${url}` : url);
  return parsed ? parsed.pathname + parsed.search : url;
}
