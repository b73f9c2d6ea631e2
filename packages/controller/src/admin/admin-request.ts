import { ServeError } from '@troupe/shared/errors/serve-error';
import { toError } from '@troupe/shared/errors/thrown';
import type { Logger } from '@troupe/shared/log/logger';
import { StoreFull, StoreUnavailable } from '@troupe/store/store';

/** Plain data, so that a standby can pass it to the leader as it is. */
export interface AdminRequest {
  method: string;
  /** The path and query string. */
  url: string;
  body: Uint8Array;
}

export interface AdminResponse {
  status: number;
  contentType: string;
  body: Uint8Array;
}

/** Null if it cannot be read. A path such as `//x` stays a path, and names no host. */
export function parseTarget(url: string): URL | null {
  return URL.parse(url.startsWith('/') ? `http://admin${url}` : url);
}

export function textResponse(text: string): AdminResponse {
  return { status: 200, contentType: 'text/plain; charset=utf-8', body: Buffer.from(text) };
}

export function jsonResponse(value: unknown, status = 200): AdminResponse {
  return { status, contentType: 'application/json', body: Buffer.from(JSON.stringify(value)) };
}

export function errorResponse(thrown: unknown, log: Logger): AdminResponse {
  const { status, code, message } = toServeError(thrown, log);
  return jsonResponse({ error: { code, message } }, status);
}

function toServeError(thrown: unknown, log: Logger): ServeError {
  if (thrown instanceof ServeError) return thrown;
  if (thrown instanceof StoreFull) return new ServeError(503, `${thrown.message} Nothing changed.`);
  if (thrown instanceof StoreUnavailable) {
    const outcome = thrown.maybeApplied ? 'The change may not have been stored' : 'Nothing changed';
    return new ServeError(503, `${thrown.message} ${outcome}; try again when it is back.`);
  }
  const { message, stack } = toError(thrown);
  log.error(`The admin API failed: ${message}`, { stack });
  return new ServeError(500, message);
}
