import { withoutHopByHop } from '@troupe/protocol/call/hop-by-hop';
import {
  filterHeaders,
  MAX_RESPONSE_HEADER_BYTES,
  mergeResponseHeaders,
} from '@troupe/protocol/call/response-headers';
import { messageOf } from '@troupe/shared/errors/thrown';
import type { Invocation } from '../calls/invocation.js';
import { checkHeader } from './check-head.js';
import type { Reply } from './reply.js';

const SET_BY_THE_PROXY = ['content-length', 'http2-settings', 'x-request-id'];
/** These would be false of an error's body, and of one that the proxy writes for gRPC or `/v2`. */
const OF_THE_RESULT = ['content-type', 'content-encoding', 'content-disposition', 'content-range'];

/** Adds `context().responseHeaders`. It rejects if they can't be sent, so call it before a commit. */
export async function withResponseHeaders(reply: Reply, invocation: Invocation): Promise<Reply> {
  let headers: string[] | undefined;
  try {
    headers = readResponseHeaders(invocation);
  } catch (flaw) {
    invocation.responseHeaders = undefined;
    if (!(reply.body instanceof Uint8Array)) await reply.body.stop().catch(() => {});
    throw flaw;
  }
  if (!headers) return reply;
  const head =
    invocation.query.origin === 'http'
      ? { ...reply.head, headers: mergeResponseHeaders(reply.head.headers, headers) }
      : { ...reply.head, responseHeaders: forAnyBody(headers) };
  return { head, body: reply.body };
}

/** Never throws: headers that can't be sent must not cost the client its error. */
export function headersForError(invocation: Invocation): string[] | undefined {
  try {
    const headers = readResponseHeaders(invocation);
    return headers && forAnyBody(headers);
  } catch (flaw) {
    invocation.context.log.warn(`An error was sent without its headers. ${messageOf(flaw)}`);
    return undefined;
  }
}

/** Throws if they can't be sent. */
export function readResponseHeaders({ responseHeaders, query }: Invocation): string[] | undefined {
  if (!responseHeaders || query.origin === 'handle') return undefined;
  const checked = Array.from(responseHeaders, ([name, value]) => checkHeader(name, value));
  const headers = withoutHopByHop(checked).flat();
  const bytes = headers.reduce((sum, text) => sum + text.length, 0);
  if (bytes > MAX_RESPONSE_HEADER_BYTES) {
    throw new RangeError(
      `context().responseHeaders takes ${bytes} bytes, over its limit of ${MAX_RESPONSE_HEADER_BYTES}.`,
    );
  }
  return filterHeaders(headers, (name) => !SET_BY_THE_PROXY.includes(name));
}

function forAnyBody(headers: readonly string[]): string[] {
  return filterHeaders(headers, (name) => !OF_THE_RESULT.includes(name));
}
