import { toError } from '@troupe/shared/errors/thrown';
import { encodeError, wrapError } from './calls/call-errors.js';
import type { Invocation } from './calls/invocation.js';
import { resolveMethod, syncToAsync } from './calls/methods.js';
import { decodeArguments } from './input/decode-arguments.js';
import { toRequest } from './input/mounted-fetch.js';
import type { Checkout, Instances } from './instances/instances.js';
import { ensureSerializableResponse } from './output/ensure-serializable-response.js';
import { sendStream } from './output/send-stream.js';
import { isStream } from './output/stream-reply.js';
import { postMortem } from './process/post-mortem.js';

/** Runs one call to its end and answers it, whichever protocol it came by. It never rejects. */
export async function invokeSingle(invocation: Invocation, instances: Instances): Promise<void> {
  const { query, stats } = invocation;
  const startedAt = performance.now();
  let checkout: Checkout | undefined;
  let args: unknown[] = [];
  try {
    // Most steps have nothing to wait for, and under AsyncLocalStorage no `await` is free.
    const acquired = instances.acquire(invocation);
    checkout = acquired instanceof Promise ? await acquired : acquired;
    const { instance } = checkout;
    const method = resolveMethod(instance, query);
    const decoded = invocation.stage('decode', () =>
      method.mounted ? toRequest(invocation) : decodeArguments(query, method.input, invocation),
    );
    args = decoded instanceof Promise ? await decoded : decoded;
    const result = await invocation.stage('handler', () =>
      syncToAsync(method.handler, instance, args),
    );
    const encoded = invocation.stage(isStream(result) ? 'first chunk' : 'encode', () =>
      ensureSerializableResponse(result, method, invocation),
    );
    let reply = encoded instanceof Promise ? await encoded : encoded;
    if (checkout.guard) reply = checkout.guard(reply);
    if (!(reply.body instanceof Uint8Array)) await sendStream(reply.head, reply.body, invocation);
    if (checkout.commit) await checkout.commit();
    invocation.finish(reply);
  } catch (thrown) {
    if (invocation.cancellation) invocation.abandon();
    else {
      stats.errors.inc();
      const error = wrapError(thrown, invocation);
      if (error !== thrown) postMortem?.(toError(thrown), checkout?.instance, args);
      invocation.fail(await encodeError((await checkout?.rollBack?.()) ?? error, invocation));
      // One nested call may time out before the router cancels this one. Its siblings must stop too.
      if (invocation.expired) invocation.cancel('timeout');
    }
  } finally {
    checkout?.release?.();
    stats.requests.inc();
    stats.latency.observe((performance.now() - startedAt) / 1000);
  }
}
