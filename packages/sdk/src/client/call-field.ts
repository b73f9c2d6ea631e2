import type { StreamCall } from '../handle.js';
import { encodeInput } from './encode-input.js';
import { Exchange } from './exchange.js';
import type { Settings } from './options.js';
import { readResult } from './read-result.js';
import { iterate } from './stream.js';

/** Starts the call. Only the answer tells whether the field streams, so the result serves both ways. */
export function callField(url: string, input: unknown, settings: Settings): StreamCall<unknown> {
  const exchange = new Exchange(url, settings);
  const result = send(exchange, input);
  const chunks = (): AsyncIterator<unknown> => {
    // A failure now belongs to the loop, which may have left before it asks for a chunk.
    result.catch(() => {});
    return iterate(chunksOf(result), exchange);
  };
  return Object.assign(result, { [Symbol.asyncIterator]: chunks }) as StreamCall<unknown>;
}

async function send(exchange: Exchange, input: unknown): Promise<unknown> {
  const response = await exchange.send('POST', encodeInput(input));
  return readResult(response, exchange);
}

/** As with a handle, a result that is no stream is iterated as one chunk. */
async function* chunksOf(result: Promise<unknown>): AsyncGenerator<unknown> {
  const value = await result;
  if (Symbol.asyncIterator in Object(value)) yield* value as AsyncIterable<unknown>;
  else yield value;
}
