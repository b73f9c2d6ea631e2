import { AsyncLocalStorage } from 'node:async_hooks';
import type { Client } from '@troupe/protocol/call/client';

export type Log = Record<
  'debug' | 'info' | 'warn' | 'error',
  (message: string, fields?: Record<string, unknown>) => void
>;

/**
 * What middleware has learnt about a request. To type its fields:
 * `declare module 'troupe-serve' { interface Locals { user: User } }`.
 */
export interface Locals {
  [name: string]: unknown;
}

export interface Context {
  /** The field, method or hook that is being called. */
  readonly method: string;
  /** The `x-request-id` of the request that led here. */
  readonly requestId: string;
  /** Aborts when the client leaves or the deadline passes. */
  readonly signal: AbortSignal;
  /** In milliseconds since 1970, as `Date.now()` counts. `Infinity` in hooks, batches and sockets. */
  readonly deadline: number;
  /** The headers or gRPC metadata of the request that led here. */
  readonly headers: Headers;
  /** The query string of the request that led here. */
  readonly query: URLSearchParams;
  /** Who sent the request that led here. Its address and host are empty in hooks and batches. */
  readonly client: Client;
  /** Plain data, up to 16 KiB, that no client can set. Handle calls get a copy. */
  readonly locals: Locals;
  /** Sent with the ingress's response, an error too; as metadata over gRPC. */
  readonly responseHeaders: Headers;
  /** The application's route prefix: empty at the root. */
  readonly rootPath: string;
  readonly key: string | undefined;
  readonly application: string;
  readonly deployment: string;
  readonly replicaId: string;
  /** The id of the running release. */
  readonly release: string;
  /** Adds the request id and trace id to each line. */
  readonly log: Log;
}

/** The runtime's side of a request, a hook or a batch. `context()` is its public face. */
export interface Scope {
  readonly context: Context;
  readonly requestId: string;
  /** Why the work is no longer wanted, once it is cancelled. Reading it makes no `AbortSignal`. */
  readonly cancellation: Error | undefined;
  /** Whether the deadline has passed, even if no cancellation has arrived yet. */
  readonly expired: boolean;
  /** Calls `listener` at cancellation. Returns a function that takes it off again. */
  onCancel(listener: (reason: Error) => void): () => void;
  /** The request's span, in the form of `Query.trace`, while tracing is on. */
  readonly trace: string | undefined;
  readonly batchHost: BatchHost;
  /** Checks both arguments, which come from user code as they are. */
  makePython(target: string, options: object): Promise<object>;
}

/** What a batch needs from the replica that it runs in. */
export interface BatchHost {
  /**
   * Calls back once finished replies have left, and the requests that have arrived meanwhile have
   * started. From then on, blocking the event loop holds nothing up that could have gone first.
   */
  whenSettled(callback: () => void): void;
  /**
   * Runs a batch function in a scope of its own, under a span that links to each request, and
   * records the batch's metrics. `batched` is the function that `batch()` returned.
   */
  runBatch<Result>(
    batched: object,
    requests: readonly { scope: Scope; waitedMs: number }[],
    size: number,
    work: () => Result,
  ): Promise<Awaited<Result>>;
}

// On a global, because a CommonJS application loads a second copy of this module.
const STORAGE = Symbol.for('troupe.scope');
const globals = globalThis as { [STORAGE]?: AsyncLocalStorage<Scope> };
globals[STORAGE] ??= new AsyncLocalStorage<Scope>();

export const scopeStorage: AsyncLocalStorage<Scope> = globals[STORAGE];

export function currentScope(): Scope | undefined {
  return scopeStorage.getStore();
}
