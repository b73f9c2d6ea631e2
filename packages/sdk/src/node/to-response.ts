import type { IncomingMessage } from 'node:http';

const BODILESS_STATUSES = [204, 205, 304];

interface Connection {
  /** Shows the app that its client has gone. */
  hangUp(): void;
  /** Why the connection broke, given the error that the break caused. */
  explain(error: unknown): unknown;
}

export function toResponse(
  message: IncomingMessage,
  method: string,
  connection: Connection,
): Response {
  const status = message.statusCode as number;
  const headers = Object.entries(message.headersDistinct).flatMap(([name, values = []]) =>
    values.map((value): [string, string] => [name, value]),
  );
  if (method !== 'HEAD' && !BODILESS_STATUSES.includes(status)) {
    return new Response(bodyOf(message, connection), { status, headers });
  }
  message.resume();
  // Not at once: a response that has ended still has its 'finish' event to come.
  setImmediate(connection.hangUp);
  return new Response(null, { status, headers });
}

/** Node.js 20's `Readable.toWeb` reads thousands of chunks ahead. This reads only on demand. */
function bodyOf(message: IncomingMessage, { hangUp, explain }: Connection): ReadableStream {
  const chunks = message[Symbol.asyncIterator]();
  return new ReadableStream<Uint8Array>(
    {
      async pull(controller) {
        const { done, value } = await chunks.next().catch((error: unknown) => {
          hangUp();
          throw explain(error);
        });
        if (done) controller.close();
        else controller.enqueue(value);
      },
      cancel: hangUp,
    },
    { highWaterMark: 0 },
  );
}
