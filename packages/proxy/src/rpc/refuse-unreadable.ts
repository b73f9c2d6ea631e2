import { EMPTY_BODY } from '@troupe/protocol/call/query';
import { ServeError } from '@troupe/shared/errors/serve-error';
import type { Admission } from '../admission/admission.js';
import type { Ingress } from '../gateway.js';
import { callForWholeReply, throwIfErrorResponse } from './whole-reply.js';

/**
 * Fails a request whose message the proxy could not turn into arguments. Middleware sees it first,
 * as it would a bad HTTP body: a stranger gets its 401, and a rate limit counts the attempt.
 */
export async function refuseUnreadable(
  error: unknown,
  admission: Admission,
  { surface }: Ingress,
  { method, key, remainingMs }: { method: string; key?: string | undefined; remainingMs?: number },
): Promise<never> {
  // Past 499, the client has left or the fault is the proxy's own, such as a full budget.
  if (surface.hasMiddleware && error instanceof ServeError && error.status < 499) {
    const { status, code, message } = error;
    const query = admission.queryFor('rpc', method, EMPTY_BODY);
    query.key = key ?? query.key;
    query.unreadable = { status, code, message };
    throwIfErrorResponse(await callForWholeReply(admission, query, remainingMs));
  }
  throw error;
}
