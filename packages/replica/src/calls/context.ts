import { type Client, unpackClient } from '@troupe/protocol/call/client';
import { unpackHeaders } from '@troupe/protocol/call/query';
import type { Context } from '@troupe/sdk/scope';
import type { Logger } from '@troupe/shared/log/logger';
import type { ScopeHome, WorkScope } from './work-scope.js';

/** A plain object, so that spreading or logging it works as users expect. */
export function makeContext(scope: WorkScope, home: ScopeHome): Context {
  let signal: AbortSignal | undefined;
  let headers: Headers | undefined;
  let query: URLSearchParams | undefined;
  let client: Client | undefined;
  let log: Logger | undefined;
  return {
    requestId: scope.requestId,
    method: scope.method,
    rootPath: scope.rootPath,
    key: scope.key,
    application: home.application,
    deployment: home.deployment,
    replicaId: home.replicaId,
    release: home.release,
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
    get query() {
      query ??= new URLSearchParams(scope.search);
      return query;
    },
    get client() {
      // From the headers as they arrived, whatever user code has done to its own copy.
      client ??= unpackClient(scope.packedClient ?? '', unpackHeaders(scope.packedHeaders));
      return client;
    },
    get locals() {
      return scope.locals;
    },
    get responseHeaders() {
      scope.responseHeaders ??= new Headers();
      return scope.responseHeaders;
    },
    get log() {
      log ??= home.log.child(scope.logFields);
      return log;
    },
  };
}

function signalOf(scope: WorkScope): AbortSignal {
  if (scope.cancellation) return AbortSignal.abort(scope.cancellation);
  const controller = new AbortController();
  scope.onCancel((reason) => controller.abort(reason));
  return controller.signal;
}
