import { inspect } from 'node:util';
import { ServeError } from './serve-error.js';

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
