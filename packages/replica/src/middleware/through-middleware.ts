import type { Middleware } from '@troupe/sdk/middleware';
import { scopeStorage } from '@troupe/sdk/scope';
import { isStream, type Stream, stopStream } from '@troupe/shared/async/streams';
import { ServeError } from '@troupe/shared/errors/serve-error';
import type { Invocation } from '../calls/invocation.js';
import { packLocals } from '../calls/locals.js';
import type { MethodCall } from '../calls/method-call.js';
import type { ResolvedMethod } from '../calls/methods.js';
import { isResponse, notAResponse } from '../output/ensure-serializable-response.js';
import { validatedStream } from '../output/stream-reply.js';
import { validateOutput } from '../output/validate-output.js';
import { runMiddleware } from './run-middleware.js';

/** Gives the result of the middleware, whose innermost `next()` runs the call. */
export function throughMiddleware(
  chain: readonly Middleware[],
  call: MethodCall,
): Promise<unknown> {
  const { invocation } = call;
  return runMiddleware(chain, invocation.context, async () => {
    checkMayGoOn(invocation);
    try {
      const result = await call.run();
      const checked = await checkResult(result, call.method);
      if (isResponse(checked) || isStream(checked)) {
        invocation.onEnd(() => void stopIfDropped(checked, invocation).catch(() => {}));
      }
      return checked;
    } catch (thrown) {
      // Middleware may answer in the method's place, which must not commit a failed call's changes.
      throw (await call.undo()) ?? thrown;
    }
  });
}

function checkMayGoOn(invocation: Invocation): void {
  const { cancellation, expired, context, query } = invocation;
  if (cancellation) throw cancellation;
  if (expired) throw new ServeError(504, `${context.deployment} did not answer in time.`);
  if (query.unreadable) {
    const { status, message, code } = query.unreadable;
    throw new ServeError(status, message, { code });
  }
  // Checked now, so that bad locals fail every request and not just those that call a handle.
  packLocals(context.locals);
}

/**
 * An output schema describes the method's result, not what middleware makes of it. So it is applied
 * first: fields that it strips can't leak through a wrapper, and a refusal need not match it.
 */
function checkResult(result: unknown, method: ResolvedMethod | undefined): unknown {
  if (isResponse(result)) return result;
  if (method?.mounted) throw notAResponse();
  const output = method?.output;
  if (!output) return result;
  return isStream(result) ? validatedStream(result, output) : validateOutput(output, result);
}

/** A stream that middleware dropped may be holding a file or an upstream connection. */
async function stopIfDropped(result: Response | Stream, invocation: Invocation): Promise<void> {
  const stream = isResponse(result) ? result.body : result;
  const isRead = stream instanceof ReadableStream ? stream.locked : invocation.streaming;
  if (!stream || isRead) return;
  // In the call's scope, so that `context()` works in a generator's `finally`.
  await scopeStorage.run(invocation, () => stopStream(stream));
}
