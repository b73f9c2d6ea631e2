import type { Answer } from './answer.js';

const HEADERS = {
  'content-type': 'text/event-stream; charset=utf-8',
  'cache-control': 'no-cache',
  // Keeps nginx from holding events back.
  'x-accel-buffering': 'no',
};

/**
 * Sends each event as one chunk, when the client has room for it. If `events` throws, the stream
 * fails, and the proxy ends it with the last event of the error templates.
 */
export function eventStream(events: AsyncIterator<string>, answer: Answer): Response {
  const pull = async (controller: ReadableStreamDefaultController<Uint8Array>): Promise<void> => {
    const { done, value } = await events.next();
    if (done) controller.close();
    else controller.enqueue(Buffer.from(value));
  };
  const body = new ReadableStream({ pull, cancel: () => answer.stop() }, { highWaterMark: 0 });
  return new Response(body, { headers: HEADERS });
}
