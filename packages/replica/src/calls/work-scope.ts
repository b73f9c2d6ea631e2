import { type Query, unpackHeaders } from '@troupe/protocol/call/query';
import type { Caller } from '@troupe/router/handle-call';
import type { ValueCall } from '@troupe/router/value-call';
import type { BatchHost, Context, Scope } from '@troupe/sdk/scope';
import { ServeError } from '@troupe/shared/errors/serve-error';
import type { Logger } from '@troupe/shared/log/logger';
import type { Span } from '@troupe/shared/tracing/tracer';

/** What is the same for all the work of one replica. */
export interface ScopeHome {
  application: string;
  deployment: string;
  replicaId: string;
  log: Logger;
  batchHost: BatchHost;
}

export type ScopeRequest = Pick<Query, 'requestId' | 'headers' | 'key' | 'rootPath'> & {
  method?: string;
};

/**
 * The surroundings of one request, hook or batch. Most handlers ask for none of it, so the signal,
 * the headers, the logger and the context itself are each made on first use.
 */
export class WorkScope implements Scope, Caller {
  cancellation: Error | undefined = undefined;
  span: Span | undefined = undefined;
  heldActors: string[] | undefined = undefined;
  #context: Context | undefined;
  #children: Set<ValueCall> | undefined;
  #cancelListeners: Set<(reason: Error) => void> | undefined;

  constructor(
    private readonly home: ScopeHome,
    private readonly request: ScopeRequest,
    /** By `performance.now()`. */
    public deadline: number = Number.POSITIVE_INFINITY,
  ) {}

  get requestId(): string {
    return this.request.requestId;
  }

  get method(): string | undefined {
    return this.request.method;
  }

  get key(): string | undefined {
    return this.request.key;
  }

  get packedHeaders(): string {
    return this.request.headers;
  }

  get rootPath(): string {
    return this.request.rootPath ?? '';
  }

  get trace(): string | undefined {
    return this.span?.context;
  }

  get expired(): boolean {
    return performance.now() >= this.deadline;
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

function signalOf(scope: WorkScope): AbortSignal {
  if (scope.cancellation) return AbortSignal.abort(scope.cancellation);
  const controller = new AbortController();
  scope.onCancel((reason) => controller.abort(reason));
  return controller.signal;
}

/** A plain object, so that spreading or logging it works as users expect. */
function makeContext(scope: WorkScope, home: ScopeHome): Context {
  let signal: AbortSignal | undefined;
  let headers: Headers | undefined;
  let log: Logger | undefined;
  return {
    requestId: scope.requestId,
    rootPath: scope.rootPath,
    key: scope.key,
    application: home.application,
    deployment: home.deployment,
    replicaId: home.replicaId,
    get deadline() {
      return Math.floor(Date.now() + scope.deadline - performance.now());
    },
    get signal() {
      signal ??= signalOf(scope);
      return signal;
    },
    get headers() {
      headers ??= unpackHeaders(scope.packedHeaders);
      return headers;
    },
    get log() {
      log ??= home.log.child(scope.logFields);
      return log;
    },
  };
}
