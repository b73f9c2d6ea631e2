import { currentScope } from './scope.js';

export type Log = Record<
  'debug' | 'info' | 'warn' | 'error',
  (message: string, fields?: Record<string, unknown>) => void
>;

export interface Context {
  /** The `x-request-id` of the request that led here. */
  readonly requestId: string;
  /** Aborts when the client leaves or the deadline passes. */
  readonly signal: AbortSignal;
  /** In milliseconds since 1970, as `Date.now()` counts. `Infinity` in hooks and batches. */
  readonly deadline: number;
  /** The headers or gRPC metadata of the request that led here. */
  readonly headers: Headers;
  /** The application's route prefix: empty at the root. */
  readonly rootPath: string;
  readonly key: string | undefined;
  readonly application: string;
  readonly deployment: string;
  readonly replicaId: string;
  /** Adds the request id and trace id to each line. */
  readonly log: Log;
}

/** The running request. Works in methods, hooks and batch functions, across every `await`. */
export function context(): Context {
  const scope = currentScope();
  if (!scope) {
    throw new Error('context() works only while Troupe runs a method, a hook or a batch function.');
  }
  return scope.context;
}
