import { inspect } from 'node:util';
import { RemoteError, ServeError } from '@troupe/shared/errors/serve-error';

/** An error as it crosses from a replica to its caller. */
export type WireError =
  | { public: true; status: number; code: string; message: string; details: unknown }
  | { public: false; deployment: string; method: string; cause: Error };

/** An error's fields can be changed after it is made, so this throws unless they are still sound. */
export function toWireError(error: ServeError | RemoteError): WireError {
  if (error instanceof ServeError) {
    const { status, code, message, details } = error;
    if (!Number.isInteger(status) || status < 400 || status > 599) {
      throw new RangeError(
        `A ServeError's status must be from 400 to 599, not ${inspect(status)}.`,
      );
    }
    return { public: true, status, code: sendableCode(code), message: `${message}`, details };
  }
  const { name, message, stack, code } = error.cause;
  // Only these four fields travel: others may hold sockets, cycles or secrets.
  const cause = Object.assign(new Error(`${message}`), {
    name: `${name}`,
    stack: `${stack ?? ''}`,
  });
  if (typeof code === 'string' || typeof code === 'number') Object.assign(cause, { code });
  return { public: false, deployment: `${error.deployment}`, method: `${error.method}`, cause };
}

/** The type says text, but JavaScript applications also give numbers, and clients get those. */
function sendableCode(code: unknown): string {
  return (typeof code === 'number' ? code : `${code}`) as string;
}

export function fromWireError(wire: WireError): ServeError | RemoteError {
  return wire.public
    ? new ServeError(wire.status, wire.message, wire)
    : new RemoteError(wire.deployment, wire.method, wire.cause);
}
