/** Whatever a `chat` function gave, as chunks that can be stopped even while one is awaited. */
export interface ChunkSource {
  next(): Step | Promise<Step>;
  stop(): unknown;
}

type Step = { done?: boolean; value?: unknown };

export function sourceOf(result: unknown): ChunkSource {
  if (result instanceof ReadableStream) {
    // Its iterator's `return` would wait behind a pending read.
    const reader = result.getReader();
    return { next: () => reader.read(), stop: () => reader.cancel() };
  }
  const iterator = iteratorOf(result);
  return { next: () => iterator.next(), stop: () => iterator.return?.() };
}

function iteratorOf(result: unknown): Iterator<unknown> | AsyncIterator<unknown> {
  if (typeof result === 'object' && result !== null) {
    if (Symbol.asyncIterator in result) {
      return (result as AsyncIterable<unknown>)[Symbol.asyncIterator]();
    }
    if (Symbol.iterator in result) return (result as Iterable<unknown>)[Symbol.iterator]();
  }
  return [result].values();
}
