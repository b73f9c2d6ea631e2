import type { StreamCall } from '../handle.js';
import { encodeInput } from './encode-input.js';
import type { Exchange } from './exchange.js';
import { idempotencyKeyOf } from './options.js';
import { readResult } from './read-result.js';
import { iterate } from './stream.js';

/** Starts the call. Only the answer tells whether the field streams, so the result serves both ways. */
export function callField(
  exchange: Exchange,
  field: string,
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
  field: string,
  input: unknown,
  options: unknown,
): Promise<unknown> {
  const { body, type } = encodeInput(input);
  const headers = { 'content-type': type, 'idempotency-key': idempotencyKeyOf(options) };
  // `call` is served at the prefix itself.
  const response = await exchange.send('POST', field === 'call' ? [] : [field], headers, body);
  return readResult(response, exchange);
}

/** As with a handle, a result that is no stream is iterated as one chunk. */
async function* chunksOf(result: Promise<unknown>): AsyncGenerator<unknown> {
  const value = await result;
  if (Symbol.asyncIterator in Object(value)) yield* value as AsyncIterable<unknown>;
  else yield value;
}
