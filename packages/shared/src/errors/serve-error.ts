// Brands are global symbols, because a CommonJS application loads a second copy of these classes.
const SERVE_ERROR = Symbol.for('troupe.ServeError');
const REMOTE_ERROR = Symbol.for('troupe.RemoteError');

const CODE_BY_STATUS: Readonly<Record<number, string>> = {
  400: 'invalid_input',
  404: 'not_found',
  405: 'method_not_allowed',
  413: 'too_large',
  500: 'internal',
  502: 'replica_lost',
  503: 'unavailable',
  504: 'timeout',
};

function defaultCode(status: number): string {
  const name = process.getBuiltinModule('node:http').STATUS_CODES[status] ?? 'error';
  return CODE_BY_STATUS[status] ?? name.toLowerCase().replaceAll("'", '').replace(/\W+/g, '_');
}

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

  constructor(status: number, message: string, options: { code?: string; details?: unknown } = {}) {
    super(message);
    if (!Number.isInteger(status) || status < 400 || status > 599) {
      throw new RangeError(`A ServeError's status must be from 400 to 599, not ${status}.`);
    }
    this.status = status;
    this.code = options.code ?? defaultCode(status);
    this.details = options.details;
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
