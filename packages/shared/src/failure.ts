import { inspect } from 'node:util';
import { RemoteError, ServeError } from './errors.js';

/** A mistake or condition that an operator can mend. It is shown as its message, with no stack. */
export class OperatorError extends Error {}

const INTERNAL_MESSAGE = 'Internal error. The server log has the cause, by request id.';

/** JavaScript lets anything be thrown. */
export function toError(thrown: unknown): Error {
  if (thrown instanceof Error) return thrown;
  return new Error(typeof thrown === 'string' ? thrown : inspect(thrown));
}

export function messageOf(thrown: unknown): string {
  return toError(thrown).message;
}

/** What a client may see of an error: a `ServeError` as it is, and nothing of any other. */
export function publicError(error: unknown): ServeError {
  return error instanceof ServeError ? error : new ServeError(500, INTERNAL_MESSAGE);
}

/** An error as it crosses from a replica to its caller. */
export type Failure =
  | { public: true; status: number; code: string; message: string; details: unknown }
  | { public: false; deployment: string; method: string; cause: Error };

export function toFailure(error: ServeError | RemoteError): Failure {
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

export function fromFailure(failure: Failure): ServeError | RemoteError {
  return failure.public
    ? new ServeError(failure.status, failure.message, failure)
    : new RemoteError(failure.deployment, failure.method, failure.cause);
}
