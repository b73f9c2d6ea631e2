import type { Query, ReplyHead } from '@troupe/protocol/call/query';
import { decodeValue } from '@troupe/protocol/codec/codec';
import { deferred } from '@troupe/shared/async/deferred';
import { toReadableStream } from '@troupe/shared/async/streams';
import { Call, type CallObserver } from './call.js';
import { ChunkReader } from './chunk-reader.js';

const BODILESS_STATUSES = new Set([204, 205, 304]);
const copyBytes = (chunk: Uint8Array): Uint8Array<ArrayBuffer> => new Uint8Array(chunk);

function toResponse({ status, headers }: ReplyHead, body: ReadableStream | Uint8Array): Response {
  const response = new Response(BODILESS_STATUSES.has(status) ? null : body, { status });
  for (let at = 0; at < headers.length; at += 2) {
    response.headers.append(headers[at] as string, headers[at + 1] as string);
  }
  return response;
}

/**
 * A call whose reply is wanted as what the method returned: a value, an async iterable, a
 * `ReadableStream` or a `Response`. Pass `call` to a router's `submit`.
 */
export class ValueCall implements CallObserver {
  readonly call: Call;
  readonly #outcome = deferred<unknown>();
  #reader: ChunkReader<unknown> | undefined;
  /** Called once, when nothing more will come: with the error, unless all went well. */
  onDone: ((error?: unknown) => void) | undefined;
  /** Gives the error that the caller should see in place of the call's own. */
  explain: ((error: unknown) => unknown) | undefined;

  constructor(query: Query, timeoutMs: number, deadline?: number) {
    this.call = new Call(query, timeoutMs, this, deadline);
  }

  get value(): Promise<unknown> {
    return this.#outcome.promise;
  }

  /** A stream has begun, and nobody has read from it. */
  get unread(): boolean {
    return this.#reader?.started === false;
  }

  /** Cancels the call, and rejects with `reason` whatever waits on it. */
  abort(reason: unknown, cause?: 'timeout' | 'abort'): void {
    if (this.call.settled) return;
    this.call.cancel(cause);
    this.#reader?.interrupt({ error: reason });
    this.fail(reason);
  }

  result(head: ReplyHead, body: Uint8Array): void {
    this.#outcome.resolve(head.kind === 'value' ? decodeValue(body) : toResponse(head, body));
    this.#done();
  }

  open(head: ReplyHead): void {
    const decode = head.kind === 'response' ? copyBytes : decodeValue;
    const reader = new ChunkReader<unknown>(this.call, decode, (error) => {
      this.call.cancel();
      this.#done(error);
    });
    this.#reader = reader;
    if (head.kind === 'generator') this.#outcome.resolve(reader);
    else if (head.kind === 'readable') this.#outcome.resolve(toReadableStream(reader));
    else this.#outcome.resolve(toResponse(head, toReadableStream(reader)));
  }

  chunk(bytes: Uint8Array): void {
    this.#reader?.push(bytes);
  }

  end(): void {
    this.#reader?.finish();
    this.#done();
  }

  fail(cause: unknown): void {
    const error = this.explain ? this.explain(cause) : cause;
    // Calls start at once and may be awaited later, or never: an early failure is not "unhandled".
    this.value.catch(() => {});
    this.#outcome.reject(error);
    this.#reader?.finish({ error });
    this.#done(error);
  }

  #done(error?: unknown): void {
    const { onDone } = this;
    this.onDone = undefined;
    onDone?.(error);
  }
}
