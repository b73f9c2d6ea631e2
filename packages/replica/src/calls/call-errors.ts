// From whatever user code threw to the bytes that its caller gets. Nothing here throws or rejects.

import { isDrained, STREAM_CODES } from '@troupe/protocol/call/input-stream';
import type { WireError } from '@troupe/protocol/call/wire-error';
import { toWireError } from '@troupe/protocol/call/wire-error';
import { encodeValue } from '@troupe/protocol/codec/codec';
import { RemoteError, ServeError } from '@troupe/shared/errors/serve-error';
import { messageOf, stackWithCauses, toError } from '@troupe/shared/errors/thrown';
import type { WorkScope } from './work-scope.js';

/** Logs an error where it was first thrown. Those that only pass through are left as they are. */
export function wrapError(thrown: unknown, scope: WorkScope): ServeError | RemoteError {
  try {
    if (!(thrown instanceof ServeError || thrown instanceof RemoteError)) {
      return logAsBug(thrown, scope);
    }
    if (isPlannedEnd(thrown, scope)) return thrown;
    const wire = toWireError(thrown);
    if (!wire.public || wire.status >= 500) scope.span?.end(thrown);
    return thrown;
  } catch (flaw) {
    return logAsBug(flaw, scope);
  }
}

/** A socket's call would never end by itself, so a drain that ends it is no failure. */
export function isPlannedEnd(error: Error, scope: WorkScope): boolean {
  return scope.endless && isDrained(error);
}

function logAsBug(thrown: unknown, { context, method, span }: WorkScope): RemoteError {
  const cause = plainCopy(toError(thrown));
  const error = new RemoteError(context.deployment, method, cause);
  span?.end(cause);
  context.log.error(error.message, { method, stack: stackWithCauses(thrown) });
  return error;
}

/** Reads each field once, since a getter that worked may throw the next time. */
function plainCopy(error: Error): Error {
  const { name, message, stack } = error;
  const copy = Object.assign(new Error(message), { name, stack });
  try {
    return Object.assign(copy, { code: Reflect.get(error, 'code') });
  } catch {
    return copy;
  }
}

export async function encodeError(
  error: ServeError | RemoteError,
  scope: WorkScope,
): Promise<Uint8Array> {
  let wire: WireError;
  try {
    wire = toWireError(error);
  } catch (flaw) {
    wire = toWireError(logAsBug(flaw, scope));
  }
  try {
    return await encodeValue(wire);
  } catch (flaw) {
    scope.context.log.warn(`The details of a ServeError were left out. ${messageOf(flaw)}`);
    return encodeValue({ ...wire, details: undefined });
  }
}

/** Not a 503, which tells a client that the call did not run. */
export function encodeDrained(deployment: string): Uint8Array {
  const message = `A replica of ${deployment} is being stopped, and could wait no longer.`;
  const error = new ServeError(502, message, { code: STREAM_CODES.drained });
  return encodeValue(toWireError(error)) as Uint8Array;
}

export function encodeTimeout(deployment: string): Uint8Array {
  const error = new ServeError(504, `${deployment} did not answer in time.`);
  return encodeValue(toWireError(error)) as Uint8Array;
}
