import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { api, context, io } from 'troupe-serve';
import * as z from 'zod';
import { passGate } from '../core/gate.js';

export interface Progress {
  bytes: number;
  /** `clean`, `left`, or the name or code of what the input threw. */
  ending?: string;
}

/** Reads bytes in the way that the request's query string asks for, and remembers how that went. */
export class Sink {
  readonly #progress = new Map<string, Progress>();

  progress(requestId: string) {
    return this.#progress.get(requestId) ?? null;
  }

  async digest(pieces: AsyncIterable<Uint8Array | string>) {
    const { query, requestId, log } = context();
    const progress: Progress = { bytes: 0 };
    const hash = createHash('sha1');
    this.#progress.set(requestId, progress);
    log.info('began to read');
    try {
      for await (const piece of pieces) {
        hash.update(piece);
        progress.bytes += piece.length;
        if (query.has('gate')) await passGate(query.get('gate') as string);
        if (query.has('leave')) break;
      }
    } catch (error) {
      const { code, name } = error as { code?: unknown; name: string };
      progress.ending = typeof code === 'string' ? code : name;
      throw error;
    }
    progress.ending = query.has('leave') ? 'left' : 'clean';
    return { bytes: progress.bytes, sha1: hash.digest('hex') };
  }

  async list<Item>(items: AsyncIterable<Item>) {
    const all: Item[] = [];
    for await (const item of items) {
      all.push(item);
      await sleep(Number(context().query.get('pauseMs')));
    }
    return all;
  }

  async first(items: AsyncIterable<unknown>) {
    for await (const item of items) return item;
    return undefined;
  }

  async *zip(label: string, left: AsyncIterable<unknown>, right: ReadableStream<unknown>) {
    const reader = right.getReader();
    for await (const item of left) yield [label, item, (await reader.read()).value];
  }

  async survive(items: AsyncIterable<unknown>) {
    const seen: unknown[] = [];
    const read = async () => {
      for await (const item of items) seen.push(item);
    };
    // A second loop must not find a clean end where the first found an error.
    for (const _ of [1, 2]) await read().catch(({ message }: Error) => seen.push(message));
    return seen;
  }

  numbers = api({ input: io.stream(z.number()) }, (numbers) => this.list(numbers));
  one = api({ input: z.number() }, (number) => number);
}
