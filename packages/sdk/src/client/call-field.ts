import { STREAM_EXPECTED } from '@troupe/protocol/call/typed-client';
import { ServeError } from '@troupe/shared/errors/serve-error';
import type { StreamCall } from '../handle.js';
import { encodeInput, type Payload } from './encode-input.js';
import type { Exchange } from './exchange.js';
import { encodeStream, isStream, itemsOf } from './input-stream.js';
import { idempotencyKeyOf } from './options.js';
import { readResult } from './read-result.js';
import { iterate } from './stream.js';

const UNSUPPORTED_MEDIA_TYPE = 415;

type Post = (payload: Payload) => Promise<unknown>;

export interface Field {
  readonly name: string;
  /** The proxy has said so, and need not be asked again. */
  takesStream: boolean;
}

/** Starts the call. Only the answer tells whether the field streams, so the result serves both ways. */
export function callField(
  exchange: Exchange,
  field: Field,
  input: unknown,
  options: unknown,
): StreamCall<unknown> {
  const result = send(exchange, field, input, options);
  const chunks = (): AsyncIterator<unknown> => {
    // A failure now belongs to the loop, which may have left before it asks for a chunk.
    result.catch(() => {});
    return iterate(chunksOf(result), exchange);
  };
  return Object.assign(result, { [Symbol.asyncIterator]: chunks }) as StreamCall<unknown>;
}

async function send(
  exchange: Exchange,
  field: Field,
  input: unknown,
  options: unknown,
): Promise<unknown> {
  const idempotencyKey = idempotencyKeyOf(options);
  // `call` is served at the prefix itself.
  const path = field.name === 'call' ? [] : [field.name];
  const post: Post = async ({ body, type }) => {
    const headers = { 'content-type': type, 'idempotency-key': idempotencyKey };
    return readResult(await exchange.send('POST', path, headers, body), exchange);
  };

  const items = itemsOf(input);
  if (items && (isStream(input) || field.takesStream)) {
    return sendStream(exchange, field, items, post);
  }
  try {
    return await post(encodeInput(input));
  } catch (error) {
    if (!items || !isRefusal(error) || error.code !== STREAM_EXPECTED) throw error;
    field.takesStream = true;
    return sendStream(exchange, field, items, post);
  }
}

/** Ends the input along with the call, however that ends. */
async function sendStream(
  exchange: Exchange,
  field: Field,
  items: object,
  post: Post,
): Promise<unknown> {
  try {
    const result = await post(await encodeStream(items, exchange));
    // A stream of chunks, or a handler's own `Response`, may still be feeding on the input.
    if (!isStream(result) && !(result instanceof Response)) exchange.onAnswered?.();
    return result;
  } catch (error) {
    exchange.onAnswered?.();
    // A later release may take the field's input whole.
    if (isRefusal(error)) field.takesStream = false;
    throw error;
  }
}

function isRefusal(error: unknown): error is ServeError {
  return error instanceof ServeError && error.status === UNSUPPORTED_MEDIA_TYPE;
}

/** As with a handle, a result that is no stream is iterated as one chunk. */
async function* chunksOf(result: Promise<unknown>): AsyncGenerator<unknown> {
  const value = await result;
  if (Symbol.asyncIterator in Object(value)) yield* value as AsyncIterable<unknown>;
  else yield value;
}
