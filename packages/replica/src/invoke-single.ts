import { isStream } from '@troupe/shared/async/streams';
import { toError } from '@troupe/shared/errors/thrown';
import { isPlannedEnd, wrapError } from './calls/call-errors.js';
import type { Invocation } from './calls/invocation.js';
import { type InstanceSource, MethodCall } from './calls/method-call.js';
import { throughMiddleware } from './middleware/through-middleware.js';
import { ensureSerializableResponse } from './output/ensure-serializable-response.js';
import { withResponseHeaders } from './output/response-headers.js';
import { sendStream } from './output/send-stream.js';
import { postMortem } from './process/post-mortem.js';

/** Runs one call to its end and answers it, whichever protocol it came by. It never rejects. */
export async function invokeSingle(invocation: Invocation, source: InstanceSource): Promise<void> {
  const { middleware, stats } = invocation;
  const startedAt = performance.now();
  const call = new MethodCall(invocation, source);
  try {
    const result = await (middleware ? throughMiddleware(middleware, call) : call.run());
    const { method } = call;
    const checkout = call.undone ? undefined : call.checkout;
    const step = isStream(result) ? 'first chunk' : 'encode';
    const encoded = invocation.stage(step, ensureSerializableResponse, result, method, invocation);
    // Most steps have nothing to wait for, and under AsyncLocalStorage no `await` is free.
    let reply = encoded instanceof Promise ? await encoded : encoded;
    if (invocation.responseHeaders) reply = await withResponseHeaders(reply, invocation);
    if (checkout?.guard) reply = await checkout.guard(reply);
    if (!(reply.body instanceof Uint8Array)) await sendStream(reply.head, reply.body, invocation);
    if (checkout?.commit) await checkout.commit();
    invocation.finish(reply, performance.now() - startedAt);
  } catch (thrown) {
    if (invocation.cancellation) invocation.abandon();
    else {
      const error = wrapError(thrown, invocation);
      if (!isPlannedEnd(error, invocation)) stats.errors.inc();
      if (error !== thrown) postMortem?.(toError(thrown), call.checkout?.instance, call.args);
      invocation.fail(await call.failWith(error));
      // One nested call may time out before the router cancels this one. Its siblings must stop too.
      if (invocation.expired) invocation.cancel('timeout');
    }
  } finally {
    call.checkout?.release?.();
    stats.requests.inc();
    stats.latency.observe((performance.now() - startedAt) / 1000);
  }
}
