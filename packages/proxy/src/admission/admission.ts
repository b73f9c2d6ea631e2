import {
  type Origin,
  type OutgoingQuery,
  packHeaders,
  type ReplyHead,
} from '@troupe/protocol/call/query';
import { chooseRequestId } from '@troupe/protocol/call/request-id';
import { Call, type CallObserver } from '@troupe/router/call';
import { type InputSource, InputWriter } from '@troupe/router/input/input-writer';
import { ServeError } from '@troupe/shared/errors/serve-error';
import type { Span } from '@troupe/shared/tracing/tracer';
import type { Handling, Told } from '../access/access-record.js';
import type { MethodFinder, Split, Visit } from '../canary/split.js';
import type { Gateway, Ingress } from '../gateway.js';
import { type KnownHeaders, keyOf, timeoutOf } from './request-headers.js';
import type { Peer } from './trusted-proxies.js';

/** A protocol's way of answering. If it throws, its call is cancelled and it is told to `fail`. */
export type Responder = Omit<CallObserver, 'freed' | 'addHeaders'>;

/**
 * One request from outside, by any protocol, and the only way from a protocol to a router. It knows
 * the client, `enter`s a route under a deadline, `hold`s the request's bytes against the budget,
 * `submit`s the call, and releases those bytes when neither the proxy nor a link has them any more.
 */
export class Admission implements CallObserver, Handling {
  readonly requestId: string;
  span: Span | undefined = undefined;
  /** The client has had its answer, or has left. */
  closed = false;
  error: Told | undefined = undefined;
  cutBy: ServeError | undefined = undefined;
  /** Undoes what a protocol does on the request's behalf outside the call. */
  onClosed: (() => void) | undefined = undefined;
  /** What the application wants sent with the answer, whatever that is. */
  responseHeaders: string[] | undefined = undefined;
  #ingress: Ingress | undefined = undefined;
  #visit: Visit | undefined = undefined;
  #timeoutMs = 0;
  #heldBytes = 0;
  #call: Call | undefined = undefined;
  #responder: Responder | undefined = undefined;

  constructor(
    readonly gateway: Gateway,
    readonly headers: KnownHeaders,
    /** All the client's headers, names and values in turn. */
    private readonly rawHeaders: readonly string[],
    private readonly peer: Peer,
  ) {
    this.requestId = chooseRequestId(headers['x-request-id']);
  }

  /** During a canary: gives the side that is to have this request, and counts the request there. */
  choose(split: Split, methodIn: MethodFinder): Ingress {
    this.#visit = split.choose(this.headers, methodIn);
    return this.#visit.side.ingress;
  }

  /** Fixes the application and the timeout. Throws if the client's own timeout is malformed. */
  enter(ingress: Ingress): void {
    this.#timeoutMs = timeoutOf(this.headers, ingress.route.requestTimeoutMs);
    this.#ingress = ingress;
  }

  get deployment(): string | undefined {
    return this.#ingress?.route.deployment;
  }

  get replica(): string | undefined {
    return this.#call?.replica;
  }

  /** Counts more bytes of a body that is said to have `declaredBytes`, or says why it cannot. */
  hold(bytes: number, declaredBytes: number): ServeError | undefined {
    if (this.closed) return ended();
    const bodyBytes = Math.max(declaredBytes, this.#heldBytes + bytes);
    const refusal = this.gateway.bodies.hold(bytes, bodyBytes);
    if (!refusal) this.#heldBytes += bytes;
    return refusal;
  }

  /** The body has taken another form, which counts in place of the last. Throws if it can't. */
  holdInstead(body: Uint8Array): void {
    this.freed();
    const refusal = this.hold(body.length, 0);
    if (refusal) throw refusal;
  }

  /** A query with all that is known of the client. The protocol adds what describes the body. */
  queryFor(origin: Origin, method: string, body: OutgoingQuery['body']): OutgoingQuery {
    return {
      origin,
      method,
      requestId: this.requestId,
      headers: packHeaders(this.rawHeaders),
      body,
      key: keyOf(this.headers),
      contentType: undefined,
      contentEncoding: undefined,
      accept: undefined,
      maxBodyBytes: this.gateway.limits.maxBodyBytes,
      verb: undefined,
      url: undefined,
      rootPath: this.#ingress?.rootPath,
      trace: this.span?.context,
      client: this.gateway.trustedProxies.clientOf(this.peer, this.headers),
    };
  }

  /** `remainingMs` is the protocol's own deadline, if it has one. */
  submit(query: OutgoingQuery, responder: Responder, remainingMs = Number.POSITIVE_INFINITY): void {
    this.#submit(new Call(query, Math.min(this.#timeoutMs, remainingMs), this), responder);
  }

  /** For a field whose input is a stream, which `source` writes to the result once it is started. */
  submitStream(
    query: OutgoingQuery,
    form: 'body' | 'socket',
    responder: Responder,
    source: InputSource,
  ): InputWriter {
    const input = new InputWriter(source);
    const call = new Call(query, this.#timeoutMs, this);
    call.addInput(input, form, form === 'socket');
    this.#submit(call, responder);
    return input;
  }

  #submit(call: Call, responder: Responder): void {
    const router =
      this.#visit?.router ?? (this.#ingress && this.gateway.routers.get(this.#ingress.application));
    if (this.closed) responder.fail(ended());
    else if (!router) responder.fail(new ServeError(503, 'The application has been deleted.'));
    else if (call.timeoutMs <= 0) responder.fail(new ServeError(504, 'The deadline has passed.'));
    else {
      this.#responder = responder;
      this.#call = call;
      router.submit(call);
    }
  }

  /** Gives a stream's producer the credit for a chunk that has been used. */
  consumed(chunk: Uint8Array): void {
    this.#call?.consumed(chunk);
  }

  /** A call that is still running is cancelled, and keeps its bytes until the router frees them. */
  close(cause: 'timeout' | 'abort' = 'abort'): void {
    if (!this.closed) this.#visit?.end(cause);
    this.closed = true;
    if (this.#call) this.#call.cancel(cause);
    else this.freed();
    this.onClosed?.();
  }

  /** What the client may see of an error. */
  disclose(thrown: unknown): ServeError {
    const error = this.gateway.disclose(thrown, this.requestId);
    this.error = { status: error.status, code: error.code, message: error.message };
    this.#visit?.saw(error);
    return error;
  }

  // The router reports here and not to the protocol, so that no protocol can forget `freed`.

  addHeaders(headers: string[]): void {
    this.responseHeaders = headers;
  }

  result(head: ReplyHead, body: Uint8Array): void {
    this.#visit?.saw(head);
    this.#responder?.result(head, body);
  }

  open(head: ReplyHead): void {
    this.#visit?.saw(head);
    this.#responder?.open(head);
  }

  chunk(bytes: Uint8Array): void {
    this.#responder?.chunk(bytes);
  }

  end(): void {
    this.#responder?.end();
  }

  fail(error: Error): void {
    this.#responder?.fail(error);
  }

  freed(): void {
    this.gateway.bodies.release(this.#heldBytes);
    this.#heldBytes = 0;
  }
}

/** Unwinds the work for a request whose client has gone. Nobody is sent it. */
export function ended(): ServeError {
  return new ServeError(499, 'The request has ended.');
}
