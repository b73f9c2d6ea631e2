import { RemoteError, ServeError } from '@troupe/shared/errors/serve-error';

/** An error as it crosses from a replica to its caller. */
export type WireError =
  | { public: true; status: number; code: string; message: string; details: unknown }
  | { public: false; deployment: string; method: string; cause: Error };

export function toWireError(error: ServeError | RemoteError): WireError {
  if (error instanceof ServeError) {
    const { status, code, message, details } = error;
    return { public: true, status, code, message, details };
  }
  const { name, message, stack, code } = error.cause;
  // Only these four fields travel: others may hold sockets, cycles or secrets.
  const cause = Object.assign(new Error(message), { name, stack });
  if (typeof code === 'string' || typeof code === 'number') Object.assign(cause, { code });
  return { public: false, deployment: error.deployment, method: error.method, cause };
}

export function fromWireError(wire: WireError): ServeError | RemoteError {
  return wire.public
    ? new ServeError(wire.status, wire.message, wire)
    : new RemoteError(wire.deployment, wire.method, wire.cause);
}
