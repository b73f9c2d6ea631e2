import { setImmediate as nextTurn } from 'node:timers/promises';
import { EMPTY_BODY } from '@troupe/protocol/call/query';
import { copyOf } from './http-value.js';
import type { ChunkSource } from './reply.js';

type Read = Promise<Uint8Array | undefined>;

/** A Response's stream, whose start can be looked at before any of it is sent. */
export class ResponseBody implements ChunkSource {
  readonly #reader: ReadableStreamDefaultReader<unknown>;
  readonly #ahead: Read[] = [];

  constructor(stream: ReadableStream) {
    this.#reader = stream.getReader();
  }

  next(): Read {
    return this.#ahead.shift() ?? this.#read();
  }

  async stop(): Promise<void> {
    await this.#reader.cancel();
  }

  /** The whole body, if it is one chunk that is there already. */
  async whole(): Promise<Uint8Array | undefined> {
    // A failure of the second read is reported when the stream gets that far.
    const reads = Promise.all([this.#peek(0), this.#peek(1).catch(() => EMPTY_BODY)]);
    const early = await Promise.race([reads, nextTurn()]);
    return early && early[1] === undefined ? (early[0] ?? EMPTY_BODY) : undefined;
  }

  /** Waits for the first `minBytes` or more. It gives fewer only if the body ends before. */
  async start(minBytes: number): Promise<Buffer> {
    const chunks: Uint8Array[] = [];
    for (let length = 0; length < minBytes; ) {
      const chunk = await this.#peek(chunks.length);
      if (!chunk) break;
      length += chunk.length;
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  }

  #peek(index: number): Read {
    this.#ahead[index] ??= this.#read();
    return this.#ahead[index];
  }

  async #read(): Read {
    const { done, value } = await this.#reader.read();
    if (done) return undefined;
    if (value instanceof Uint8Array) return copyOf(value);
    if (typeof value === 'string') return Buffer.from(value);
    throw new TypeError("A Response's stream must give bytes or strings.");
  }
}
