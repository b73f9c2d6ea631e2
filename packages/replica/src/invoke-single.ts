import { RemoteError, ServeError } from '@troupe/shared/errors/serve-error';
import { toError } from '@troupe/shared/errors/thrown';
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
      method.mounted ? toRequest(invocation) : decodeArguments(query, method.input),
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
      await invocation.fail((await checkout?.rollBack?.()) ?? error);
      // A nested call can time out before word of our own deadline comes. The rest must stop too.
      if (invocation.expired) invocation.cancel('timeout');
    }
  } finally {
    checkout?.release?.();
    stats.requests.inc();
    stats.latency.observe((performance.now() - startedAt) / 1000);
  }
}

/** Logs an error where it was first thrown. Those that only pass through are left as they are. */
function wrapError(thrown: unknown, invocation: Invocation): ServeError | RemoteError {
  const isOurs = thrown instanceof ServeError || thrown instanceof RemoteError;
  if (!(thrown instanceof ServeError) || thrown.status >= 500) invocation.span?.end(thrown);
  if (isOurs) return thrown;
  const { deployment, log } = invocation.context;
  const { method } = invocation.query;
  const cause = toError(thrown);
  const error = new RemoteError(deployment, method, cause);
  log.error(error.message, { method, stack: stackWithCauses(cause) });
  return error;
}

function stackWithCauses(error: Error, depth = 0): string {
  const stack = String(error.stack ?? error);
  if (error.cause === undefined || depth >= 4) return stack;
  return `${stack}\nCaused by ${stackWithCauses(toError(error.cause), depth + 1)}`;
}
