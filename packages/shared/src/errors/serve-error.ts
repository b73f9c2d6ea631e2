import { defaultCode } from './default-code.js';

// Brands are global symbols, because a CommonJS application loads a second copy of these classes.
const SERVE_ERROR = Symbol.for('troupe.ServeError');
const REMOTE_ERROR = Symbol.for('troupe.RemoteError');

function hasBrand(value: unknown, brand: symbol): boolean {
  try {
    return typeof value === 'object' && value !== null && brand in value;
  } catch {
    // A proxy can refuse to be asked.
    return false;
  }
}

/** An error meant for the client. It arrives as it is, from any depth of handle calls. */
export class ServeError extends Error {
  /** The HTTP status, from 400 to 599. */
  readonly status: number;
  /** A stable name for programs to match on. */
  readonly code: string;
  readonly details: unknown;
  /** On an error from `troupe-serve/client`: the id under which the server logs the request. */
  declare readonly requestId?: string;

  constructor(
    status: number,
    message: string,
    options: { code?: string; details?: unknown; requestId?: string; cause?: unknown } = {},
  ) {
    super(message, options.cause === undefined ? undefined : { cause: options.cause });
    if (!Number.isInteger(status) || status < 400 || status > 599) {
      throw new RangeError(`A ServeError's status must be from 400 to 599, not ${status}.`);
    }
    this.status = status;
    this.code = options.code ?? defaultCode(status);
    this.details = options.details;
    if (options.requestId !== undefined) this.requestId = options.requestId;
  }

  static override [Symbol.hasInstance](value: unknown): boolean {
    // biome-ignore lint/complexity/noThisInStatic: a user's subclass must keep the ordinary test
    return this === ServeError ? hasBrand(value, SERVE_ERROR) : isInstance(this, value);
  }
}

/** What a handle call rejects with when the called method threw anything but a `ServeError`. */
export class RemoteError extends Error {
  readonly deployment: string;
  readonly method: string;
  /** The original's name, message, code and stack. */
  declare readonly cause: Error & { code?: unknown };

  constructor(deployment: string, method: string, cause: Error) {
    super(`${deployment}.${method} failed: ${cause.message}`, { cause });
    this.deployment = deployment;
    this.method = method;
  }

  static override [Symbol.hasInstance](value: unknown): boolean {
    // biome-ignore lint/complexity/noThisInStatic: a user's subclass must keep the ordinary test
    return this === RemoteError ? hasBrand(value, REMOTE_ERROR) : isInstance(this, value);
  }
}

function isInstance(type: object, value: unknown): boolean {
  return Function.prototype[Symbol.hasInstance].call(type, value);
}

Object.defineProperties(ServeError.prototype, {
  name: { value: 'ServeError', writable: true },
  [SERVE_ERROR]: { value: true },
});
Object.defineProperties(RemoteError.prototype, {
  name: { value: 'RemoteError', writable: true },
  [REMOTE_ERROR]: { value: true },
});
