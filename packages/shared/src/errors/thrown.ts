// JavaScript lets anything be thrown: a symbol, a revoked proxy, an error whose getters throw.
// Nothing in this file throws, whatever it is given.
import { inspect } from 'node:util';
import { ServeError } from './serve-error.js';

const INTERNAL_MESSAGE = 'Internal error. The server log has the cause, by request id.';
const MAX_CAUSES = 4;

/** An error whose `name`, `message` and `stack` are text. A sound error is given back as it is. */
export function toError(thrown: unknown): Error {
  try {
    if (!(thrown instanceof Error)) return new Error(textOf(thrown));
    const { name, message, stack = '' } = thrown;
    if ([name, message, stack].every((field) => typeof field === 'string')) return thrown;
    return Object.assign(new Error(textOf(message)), { name: textOf(name), stack: textOf(stack) });
  } catch {
    return new Error('A value was thrown that cannot be shown.');
  }
}

function textOf(value: unknown): string {
  return typeof value === 'string' ? value : inspect(value);
}

export function messageOf(thrown: unknown): string {
  return toError(thrown).message;
}

export function stackWithCauses(thrown: unknown, depth = 0): string {
  const error = toError(thrown);
  const stack = error.stack || `${error.name}: ${error.message}`;
  try {
    if (error.cause === undefined || depth >= MAX_CAUSES) return stack;
    return `${stack}\nCaused by ${stackWithCauses(error.cause, depth + 1)}`;
  } catch {
    return stack;
  }
}

/** What a client may see of an error: a `ServeError` as it is, and nothing of any other. */
export function publicError(error: unknown): ServeError {
  return error instanceof ServeError ? error : new ServeError(500, INTERNAL_MESSAGE);
}
