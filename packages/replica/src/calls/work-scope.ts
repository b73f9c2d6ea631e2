import type { Query } from '@troupe/protocol/call/query';
import type { Caller } from '@troupe/router/handle-call';
import type { ValueCall } from '@troupe/router/value-call';
import type { Middleware } from '@troupe/sdk/middleware';
import type { BatchHost, Context, Locals, Scope } from '@troupe/sdk/scope';
import { ServeError } from '@troupe/shared/errors/serve-error';
import type { Logger } from '@troupe/shared/log/logger';
import type { Span } from '@troupe/shared/tracing/tracer';
import { gateOf } from '../instances/actor/gates.js';
import { makeContext } from './context.js';
import { packLocals, unpackLocals } from './locals.js';

/** What is the same for all the work of one replica. */
export interface ScopeHome {
  application: string;
  deployment: string;
  replicaId: string;
  /** The id of the release that the replica serves now. */
  release: string;
  /** Never empty, and only an ingress has any. */
  middleware: readonly Middleware[] | undefined;
  log: Logger;
  batchHost: BatchHost;
  makePython(target: string, options: object, caller: WorkScope): Promise<object>;
}

export type ScopeRequest = Pick<
  Query,
  'requestId' | 'method' | 'headers' | 'key' | 'rootPath' | 'client' | 'locals' | 'url'
>;

/**
 * The surroundings of one request, hook or batch. Most handlers ask for none of it, so the signal,
 * the headers, the logger and the context itself are each made on first use.
 */
export class WorkScope implements Scope, Caller {
  cancellation: Error | undefined = undefined;
  span: Span | undefined = undefined;
  heldActors: string[] | undefined = undefined;
  /** The instance of the user's class that the work is for, once there is one. */
  instance: object | undefined = undefined;
  /** For a batch, the requests that it serves. */
  declare batchOf?: readonly WorkScope[];
  /** For work that loads a model, until when it may block. */
  declare loadDeadline?: number;
  /** Unset until user code asks for them. */
  responseHeaders: Headers | undefined = undefined;
  #locals: Locals | undefined;
  #context: Context | undefined;
  #children: Set<ValueCall> | undefined;
  #cancelListeners: Set<(reason: Error) => void> | undefined;

  constructor(
    protected readonly home: ScopeHome,
    private readonly request: ScopeRequest,
    /** By `performance.now()`. */
    public deadline: number = Number.POSITIVE_INFINITY,
  ) {}

  get requestId(): string {
    return this.request.requestId;
  }

  get method(): string {
    return this.request.method;
  }

  get key(): string | undefined {
    return this.request.key;
  }

  get packedHeaders(): string {
    return this.request.headers;
  }

  get packedClient(): string | undefined {
    return this.request.client;
  }

  get locals(): Locals {
    this.#locals ??= unpackLocals(this.request.locals);
    return this.#locals;
  }

  /** A copy, for work that is done on this request's behalf. Throws if none can be made. */
  get packedLocals(): Uint8Array | undefined {
    return this.#locals ? packLocals(this.#locals) : this.request.locals;
  }

  get rootPath(): string {
    return this.request.rootPath ?? '';
  }

  get search(): string | undefined {
    const { url } = this.request;
    return url?.includes('?') ? url.slice(url.indexOf('?')) : undefined;
  }

  get endless(): boolean {
    return false;
  }

  /** By when work that begins at `now` must be over, or else count as stuck. */
  stepDeadline(_now: number): number {
    return this.deadline;
  }

  get trace(): string | undefined {
    return this.span?.context;
  }

  get expired(): boolean {
    return performance.now() >= this.deadline;
  }

  get gate(): Promise<void> | undefined {
    return gateOf(this.instance);
  }

  get batchHost(): BatchHost {
    return this.home.batchHost;
  }

  get children(): Set<ValueCall> {
    this.#children ??= new Set();
    return this.#children;
  }

  get context(): Context {
    this.#context ??= makeContext(this, this.home);
    return this.#context;
  }

  get logFields(): { requestId: string; traceId: string | undefined } {
    return { requestId: this.requestId, traceId: this.span?.traceId };
  }

  makePython(target: string, options: object): Promise<object> {
    return this.home.makePython(target, options, this);
  }

  onCancel(listener: (reason: Error) => void): () => void {
    this.#cancelListeners ??= new Set();
    this.#cancelListeners.add(listener);
    return () => void this.#cancelListeners?.delete(listener);
  }

  cancel(cause: 'timeout' | 'abort'): void {
    if (this.cancellation) return;
    const reason =
      cause === 'timeout'
        ? new ServeError(504, 'The deadline has passed.')
        : new DOMException('The caller has gone.', 'AbortError');
    this.cancellation = reason;
    for (const child of this.#children ?? []) child.abort(reason, cause);
    for (const listener of this.#cancelListeners ?? []) listener(reason);
  }

  /** A stream that nobody began to read would hold its producer's slot for ever. */
  releaseUnreadStreams(): void {
    if (!this.#children) return;
    for (const child of this.#children) {
      if (child.unread) child.abort(new Error('The request that began this stream has ended.'));
    }
  }
}
