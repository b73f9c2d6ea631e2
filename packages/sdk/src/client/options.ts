type HeaderList = NonNullable<RequestInit['headers']>;

export interface ClientOptions {
  /** Sent with every call. A function is asked before each one, so it can renew a token. */
  headers?: HeaderList | (() => HeaderList | Promise<HeaderList>) | undefined;
  /** Takes the place of the global `fetch`. */
  fetch?: ((url: string, init: RequestInit) => Promise<Response>) | undefined;
}

export interface ClientCallOptions {
  /** Picks the instance of a `multiplex` or `actor` deployment. */
  key?: string | undefined;
  /** Cancels the calls when it aborts. They then reject with its reason. */
  signal?: AbortSignal | undefined;
  /** Shortens the deployment's `requestTimeoutMs`. For a stream, the longest wait for a chunk. */
  timeoutMs?: number | undefined;
}

export interface ClientSubmitOptions {
  /** Submitting again with the same key and input gives the same job, for as long as it is kept. */
  idempotencyKey?: string | undefined;
}

export type Settings = ClientOptions & ClientCallOptions;

/** A header would lose or refuse these, and a changed key would reach another instance. */
const UNSENDABLE_KEY = /^[ \t]|[ \t]$|[^\t -~\x80-\u{10ffff}]|\p{Surrogate}/u;

export function checkClientOptions(options: ClientOptions): ClientOptions {
  const { headers: _headers, fetch, ...others } = options;
  const [unknown] = Object.keys(others);
  if (unknown) throw new TypeError(`connect(): "${unknown}" is not one of headers and fetch.`);
  if (fetch !== undefined && typeof fetch !== 'function') {
    throw new TypeError('connect(): fetch must be a function.');
  }
  return options;
}

export function checkCallOptions(options: ClientCallOptions): ClientCallOptions {
  const { key, signal, timeoutMs, ...others } = options;
  const refuse = (problem: string): never => {
    throw new TypeError(`$with(): ${problem}.`);
  };
  for (const name of Object.keys(others)) {
    refuse(`"${name}" is not one of key, signal and timeoutMs`);
  }
  if (key !== undefined) checkKey(key, '$with(): key');
  if (signal !== undefined && !(signal instanceof AbortSignal)) refuse('signal is no AbortSignal');
  if (timeoutMs !== undefined && !(typeof timeoutMs === 'number' && timeoutMs >= 0)) {
    refuse('timeoutMs must be a number of milliseconds');
  }
  return options;
}

/** From a call's second argument. That need not be options: `texts.map(client.rate)` passes an index. */
export function idempotencyKeyOf(options: unknown): string | undefined {
  if (typeof options !== 'object' || options === null) return undefined;
  const { idempotencyKey, ...others } = options as ClientSubmitOptions;
  const [unknown] = Object.keys(others);
  if (unknown) {
    throw new TypeError(`A call takes one input and, for a job, idempotencyKey; not "${unknown}".`);
  }
  if (idempotencyKey !== undefined) checkKey(idempotencyKey, 'idempotencyKey');
  return idempotencyKey;
}

function checkKey(key: unknown, subject: string): void {
  if (typeof key !== 'string') throw new TypeError(`${subject} must be a string.`);
  if (!UNSENDABLE_KEY.test(key)) return;
  throw new TypeError(
    `${subject} ${JSON.stringify(key)} cannot go in a header. It has a space at one end, a ` +
      'control character or half a surrogate pair.',
  );
}
