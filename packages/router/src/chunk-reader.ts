import { type Deferred, deferred } from '@troupe/shared/async/deferred';
import type { Call } from './call.js';

type Step<Item> = IteratorResult<Item>;

/** Holds a stream's chunks until they are read. Reading is what gives the producer its credit. */
export class ChunkReader<Item> implements AsyncIterableIterator<Item> {
  /** Whether anything has asked for a chunk yet. */
  started = false;
  readonly #chunks: Uint8Array[] = [];
  readonly #readers: Deferred<Step<Item> | Promise<Step<Item>>>[] = [];
  #ending: { error?: unknown } | undefined;

  constructor(
    private readonly call: Call,
    private readonly decode: (chunk: Uint8Array) => Item,
    /** The reader has left before the end, or has met a chunk that cannot be decoded. */
    private readonly onLeave: (error?: unknown) => void,
  ) {}

  push(chunk: Uint8Array): void {
    const reader = this.#readers.shift();
    if (reader) reader.resolve(this.#take(chunk));
    else this.#chunks.push(chunk);
  }

  /** Chunks that came before an error are still delivered. */
  finish(ending: { error?: unknown } = {}): void {
    this.#ending ??= ending;
    for (const reader of this.#readers.splice(0)) this.next().then(reader.resolve, reader.reject);
  }

  /** Ends the stream now, without the chunks that are waiting. */
  interrupt(ending: { error?: unknown }): void {
    this.#chunks.length = 0;
    this.finish(ending);
  }

  next(): Promise<Step<Item>> {
    this.started = true;
    const chunk = this.#chunks.shift();
    if (chunk) return this.#take(chunk);
    const ending = this.#ending;
    if (ending) {
      this.#ending = {};
      if ('error' in ending) return Promise.reject(ending.error);
      return Promise.resolve({ done: true, value: undefined });
    }
    const reader = deferred<Step<Item> | Promise<Step<Item>>>();
    this.#readers.push(reader);
    return reader.promise as Promise<Step<Item>>;
  }

  async return(): Promise<Step<Item>> {
    this.interrupt({});
    this.onLeave();
    return { done: true, value: undefined };
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  #take(chunk: Uint8Array): Promise<Step<Item>> {
    this.call.consumed(chunk);
    try {
      return Promise.resolve({ done: false, value: this.decode(chunk) });
    } catch (error) {
      this.interrupt({});
      this.onLeave(error);
      return Promise.reject(error);
    }
  }
}
