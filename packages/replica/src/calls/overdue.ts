import { READER_PATIENCE_MS } from '@troupe/protocol/call/messages';
import type { Invocation } from './invocation.js';

/** A router cancels a call at its deadline. The replica steps in only if that has not come by now. */
const ROUTER_GRACE_MS = 5000;
/** A proxy never blocks, so one that ignores probes for this long is frozen or cut off. */
const SILENT_PROXY_MS = 60_000;

/** Whether a call should be cancelled though its router has not asked, so that its slot comes free. */
export function isOverdue(invocation: Invocation, now: number): boolean {
  const { cancellation, deadline, hasCredit, orphanedAt, query, session, streaming } = invocation;
  if (cancellation) return false;
  if (orphanedAt !== undefined) {
    return now > deadline || (streaming && now > orphanedAt + READER_PATIENCE_MS);
  }
  if (hasCredit && !invocation.endless) return now > deadline + ROUTER_GRACE_MS;
  return session.link.silentMs > (query.origin === 'handle' ? READER_PATIENCE_MS : SILENT_PROXY_MS);
}
