import { CLIENT_ACCEPT } from '@troupe/protocol/call/typed-client';
import { ServeError } from '@troupe/shared/errors/serve-error';
import type { Settings } from './options.js';

/** The server enforces the timeout and says so. The client's own timer is for a silent network. */
const TIMEOUT_GRACE_MS = 250;
const MAX_TIMEOUT_MS = 2 ** 31 - 1 - TIMEOUT_GRACE_MS;
const MAX_REDIRECTED_BYTES = 64 * 2 ** 20;
const STREAMING = { duplex: 'half', redirect: 'error', window: null } as const;

/** The requests of one call: their headers, the waits, and each way in which they can fail. */
export class Exchange {
  /** Chosen here, so that a call that was never answered can still be found in the server's log. */
  #requestId = randomId();
  /** That of the latest request. */
  #url: string;
  readonly #base: string;
  readonly #settings: Settings;
  readonly #timeoutMs: number | undefined;
  readonly #ending = new AbortController();
  /** One for each running wait: starts its timer again. */
  readonly #renewals = new Set<() => void>();
  readonly signal: AbortSignal;
  /** Called when the answer has been read to its end, or has failed. */
  onAnswered: (() => void) | undefined;

  constructor(base: string, settings: Settings) {
    const { signal, timeoutMs = Number.POSITIVE_INFINITY } = settings;
    this.#base = base;
    this.#url = base;
    this.#settings = settings;
    this.#timeoutMs = timeoutMs > MAX_TIMEOUT_MS ? undefined : Math.max(1, Math.ceil(timeoutMs));
    this.signal = signal ? AbortSignal.any([signal, this.#ending.signal]) : this.#ending.signal;
  }

  /** `path` is the segments under the prefix. `own` headers that are `undefined` are left out. */
  async send(
    method: string,
    path: readonly string[],
    own: Record<string, string | undefined> = {},
    body: RequestInit['body'] = null,
  ): Promise<Response> {
    const { headers: given, key, fetch = globalThis.fetch } = this.#settings;
    this.#url = urlOf(this.#base, path);
    const headers = new Headers(
      typeof given === 'function' ? await this.inTime(async () => given()) : given,
    );
    this.#requestId = headers.get('x-request-id') ?? this.#requestId;
    headers.set('x-request-id', this.#requestId);
    headers.set('accept', CLIENT_ACCEPT);
    headers.delete('content-type');
    const added = { ...own, 'x-troupe-key': key, 'x-request-timeout-ms': this.#timeoutMs };
    for (const [name, value] of Object.entries(added)) {
      if (value !== undefined) headers.set(name, asUtf8Header(`${value}`));
    }

    // A job changes, and Chromium would queue requests for one URL behind its cache.
    const caching = method === 'GET' && { cache: 'no-store' as const };
    // Node.js would keep a copy of the whole body, in case a redirect asked for it again.
    const isLarge = body instanceof Blob && body.size > MAX_REDIRECTED_BYTES;
    const once = (isLarge || body instanceof ReadableStream) && STREAMING;
    const init = { method, headers, body, signal: this.signal, ...caching, ...once };
    const response = await this.wait(() => fetch(this.#url, init));
    this.#requestId = response.headers.get('x-request-id') ?? this.#requestId;
    return response;
  }

  /** Runs a step that waits on the network. It fails with a `ServeError`, or the signal's reason. */
  async wait<Value>(step: () => Promise<Value>): Promise<Value> {
    try {
      return await this.inTime(step);
    } catch (cause) {
      this.signal.throwIfAborted();
      throw this.connectionFailed(innermostMessage(cause), cause);
    }
  }

  /** Ends at the timeout or the signal, even if `step`, which may be the user's, heeds neither. */
  inTime<Value>(step: () => Promise<Value>): Promise<Value> {
    const { signal } = this;
    const timeoutMs = this.#timeoutMs;
    const expire = (): void =>
      this.cancel(this.error(504, `${this.#shownUrl} did not answer in ${timeoutMs} ms.`));
    let timer: ReturnType<typeof setTimeout> | undefined;
    const renew = (): void => {
      clearTimeout(timer);
      if (timeoutMs) timer = setTimeout(expire, timeoutMs + TIMEOUT_GRACE_MS);
    };
    renew();
    this.#renewals.add(renew);
    let onAbort: () => void;
    return new Promise<Value>((resolve, reject) => {
      onAbort = () => reject(signal.reason);
      signal.throwIfAborted();
      signal.addEventListener('abort', onAbort);
      Promise.resolve(step()).then(resolve, reject);
    }).finally(() => {
      clearTimeout(timer);
      this.#renewals.delete(renew);
      signal.removeEventListener('abort', onAbort);
    });
  }

  /** An input stream's every item does this, as it renews the server's deadline. */
  renewTimeout(): void {
    for (const renew of this.#renewals) renew();
  }

  /** Closes the connection, which cancels the call in its replica. */
  cancel(reason?: unknown): void {
    this.#ending.abort(reason);
  }

  error(
    status: number,
    message: string,
    options?: { code?: string; details?: unknown; cause?: unknown },
  ): ServeError {
    return new ServeError(status, message, { ...options, requestId: this.#requestId });
  }

  connectionFailed(problem: string, cause?: unknown): ServeError {
    const message = `The connection to ${this.#shownUrl} failed: ${problem}`;
    return this.error(502, message, { code: 'connection_failed', cause });
  }

  unexpectedAnswer(problem: string, cause?: unknown): ServeError {
    const message = `The answer from ${this.#shownUrl} is not Troupe's: ${problem}`;
    return this.error(502, message, { code: 'unexpected_response', cause });
  }

  /** Without the query string, which may hold a secret. */
  get #shownUrl(): string {
    return this.#url.replace(/\?.*/, '');
  }
}

/** The base's query string stays, for gateways that read it. */
function urlOf(base: string, path: readonly string[]): string {
  const [, prefix = '', query = ''] = /^([^?#]*)([^#]*)/.exec(base) ?? [];
  if (path.length === 0) return prefix + query;
  return [prefix.replace(/\/+$/, ''), ...path.map(encodeURIComponent)].join('/') + query;
}

/** Not `crypto.randomUUID`, which pages served over plain HTTP lack. */
function randomId(): string {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join('');
}

/** A header holds one byte in each character. The proxy reads a key's bytes as UTF-8. */
function asUtf8Header(text: string): string {
  return Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join('');
}

/** Node.js says only "fetch failed", and keeps the reason in `cause`. */
function innermostMessage(thrown: unknown): string {
  const { message, cause } = Object(thrown) as { message?: string; cause?: NodeJS.ErrnoException };
  return cause?.message || cause?.code || message || String(thrown);
}
