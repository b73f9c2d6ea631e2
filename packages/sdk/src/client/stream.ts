import { BYTES_EVENT } from '@troupe/protocol/call/typed-client';
import type { Exchange } from './exchange.js';
import { readError } from './read-error.js';
import { EventParser } from './server-events.js';

type Reader = ReadableStreamDefaultReader<Uint8Array>;

/** A stream's chunks. It ends only at the server's `end` event, so one that was cut short throws. */
export function readStream(
  body: ReadableStream<Uint8Array>,
  exchange: Exchange,
): AsyncIterableIterator<unknown> {
  return iterate(readChunks(body.getReader(), exchange), exchange);
}

async function* readChunks(reader: Reader, exchange: Exchange): AsyncGenerator<unknown> {
  const parser = new EventParser();
  const read = (): ReturnType<Reader['read']> => exchange.wait(() => reader.read());
  try {
    for (let piece = await read(); !piece.done; piece = await read()) {
      for (const event of parser.push(piece.value)) {
        exchange.signal.throwIfAborted();
        const [name = 'message', data = ''] = [event.get('event'), event.get('data')];
        if (name === 'error') throw readError(Number(event.get('status')), data, exchange);
        if (name === 'message' || name === BYTES_EVENT) yield decodeChunk(name, data, exchange);
        if (name !== 'end') continue;
        // Cancelling just short of the response's last bytes would cost the connection.
        await read().catch(() => {});
        return;
      }
    }
    throw exchange.connectionFailed('The stream broke off before its end');
  } finally {
    reader.cancel().catch(() => {});
    exchange.onAnswered?.();
  }
}

function decodeChunk(name: string, data: string, exchange: Exchange): unknown {
  try {
    if (name !== BYTES_EVENT) return JSON.parse(data);
    const binary = atob(data);
    return new Uint8Array(binary.length).map((_zero, at) => binary.charCodeAt(at));
  } catch (cause) {
    throw exchange.unexpectedAnswer('A chunk of its stream cannot be read', cause);
  }
}

/**
 * Makes leaving `chunks` cancel the call at once. A generator's own `return` would wait behind a
 * pending read, and does nothing before the first.
 */
export function iterate(
  chunks: AsyncGenerator<unknown>,
  exchange: Exchange,
): AsyncIterableIterator<unknown> {
  const end = { done: true, value: undefined } as const;
  let hasLeft = false;
  return {
    next: () => chunks.next().catch((error: unknown) => (hasLeft ? end : Promise.reject(error))),
    async return() {
      hasLeft = true;
      exchange.cancel();
      await chunks.return(undefined);
      return end;
    },
    [Symbol.asyncIterator]() {
      return this;
    },
  };
}
