// Async iterables, generators, `ReadableStream`s and Node.js streams, behind one interface.

export type Stream = AsyncIterable<unknown> | Generator<unknown>;
type Step = { done?: boolean; value?: unknown };

export interface OpenStream {
  /** The iterator or reader. A stream that can be read only once gives the same one each time. */
  readonly reader: object;
  pull(): Step | Promise<Step>;
  stop(): Promise<unknown>;
}

export function isStream(value: unknown): value is Stream {
  if (typeof value !== 'object' || value === null) return false;
  return Symbol.asyncIterator in value || Reflect.get(value, Symbol.toStringTag) === 'Generator';
}

export function openStream(stream: Stream): OpenStream {
  if (stream instanceof ReadableStream) {
    // Unlike its iterator's `return`, a reader's `cancel` does not wait behind a pending read.
    const reader = stream.getReader();
    return { reader, pull: () => reader.read(), stop: async () => reader.cancel() };
  }
  const reader = Symbol.asyncIterator in stream ? stream[Symbol.asyncIterator]() : stream;
  return { reader, pull: () => reader.next(), stop: async () => reader.return?.(undefined) };
}

/** Stops a stream that may never have been read. It does nothing to one that has ended. */
export async function stopStream(stream: Stream): Promise<void> {
  // A Node.js stream's iterator cleans up only once it has been started.
  if ('destroy' in stream && typeof stream.destroy === 'function') stream.destroy();
  else await openStream(stream).stop();
}

/** Asks `iterator` for an item only when the result is read. */
export function toReadableStream<Item>(iterator: AsyncIterator<Item>): ReadableStream<Item> {
  const pull = async (controller: ReadableStreamDefaultController<Item>): Promise<void> => {
    const { done, value } = await iterator.next();
    if (done) controller.close();
    else controller.enqueue(value);
  };
  const cancel = async (): Promise<void> => void (await iterator.return?.());
  return new ReadableStream<Item>({ pull, cancel }, { highWaterMark: 0 });
}
