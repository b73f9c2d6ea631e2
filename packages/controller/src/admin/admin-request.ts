import { ServeError } from '@troupe/shared/errors/serve-error';
import { toError } from '@troupe/shared/errors/thrown';
import type { Logger } from '@troupe/shared/log/logger';
import { StoreUnavailable } from '@troupe/store/store';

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

export function jsonResponse(value: unknown, status = 200): AdminResponse {
  return { status, contentType: 'application/json', body: Buffer.from(JSON.stringify(value)) };
}

export function errorResponse(thrown: unknown, log: Logger): AdminResponse {
  const { status, code, message } = toServeError(thrown, log);
  return jsonResponse({ error: { code, message } }, status);
}

function toServeError(thrown: unknown, log: Logger): ServeError {
  if (thrown instanceof ServeError) return thrown;
  if (thrown instanceof StoreUnavailable) {
    const outcome = thrown.maybeApplied ? 'The change may not have been stored' : 'Nothing changed';
    return new ServeError(503, `${thrown.message} ${outcome}; try again when it is back.`);
  }
  const { message, stack } = toError(thrown);
  log.error(`The admin API failed: ${message}`, { stack });
  return new ServeError(500, message);
}
