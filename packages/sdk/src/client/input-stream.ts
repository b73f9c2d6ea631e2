import { BYTES_TYPE, ITEMS_TYPE } from '@troupe/protocol/call/typed-client';
import { encodeItem, type Payload } from './encode-input.js';
import type { Exchange } from './exchange.js';

/** Browsers stream no request over HTTP/1.1, and some would send "[object ReadableStream]". */
const CAN_STREAM = !('XMLHttpRequest' in globalThis || 'importScripts' in globalThis);
const MAX_GATHERED_BYTES = 256 * 2 ** 20;
const MAX_GATHERED_ITEMS = 1_000_000;
/** An input that never really waits would keep the event loop from hearing the answer. */
const MAX_TURN_MS = 10;

type Step = { done?: boolean; value?: unknown };
type Source = { next(): Step | Promise<Step>; return?(): unknown };

/** Whether `input` can only be meant as a stream. An array, say, may as well be one value. */
export function isStream(input: unknown): input is object {
  if (typeof input !== 'object' || input === null) return false;
  const isIterator = Symbol.iterator in input && 'next' in input;
  return isIterator || input instanceof ReadableStream || Symbol.asyncIterator in input;
}

/** What a stream field would get of `input`, unless its whole form suits such a field too. */
export function itemsOf(input: unknown): object | undefined {
  if (input instanceof Blob) return input.size === 0 ? [] : undefined;
  if (input instanceof Uint8Array) return input.length === 0 ? [] : undefined;
  if (typeof input !== 'object' || input === null) return undefined;
  return Symbol.iterator in input || isStream(input) ? input : undefined;
}

/** Reads `input` as the request goes out, and closes it when the call ends before it does. */
export async function encodeStream(input: object, exchange: Exchange): Promise<Payload> {
  const source = sourceOf(input);
  let type: string | undefined;
  let isOpen = true;
  // Node.js keeps a signal that has a listener for as long as the caller's own signal lives.
  const release = (): void => {
    isOpen = false;
    exchange.signal.removeEventListener('abort', close);
  };
  const close = (): void => {
    if (isOpen) (async () => source.return?.())().catch(() => {});
    release();
  };
  exchange.signal.addEventListener('abort', close);
  if (exchange.signal.aborted) close();
  exchange.onAnswered = () => isOpen && exchange.cancel();

  /** A failure breaks the request off, so that the handler cannot take it for the input's end. */
  async function read(): Promise<Uint8Array | undefined> {
    try {
      exchange.signal.throwIfAborted();
      const { done, value } = await source.next();
      exchange.signal.throwIfAborted();
      exchange.renewTimeout();
      if (done) {
        release();
        return undefined;
      }
      const itemType = value instanceof Uint8Array ? BYTES_TYPE : ITEMS_TYPE;
      type ??= itemType;
      if (type !== itemType) throw new TypeError('A stream cannot mix bytes with other items.');
      // A copy, since readers often fill the same buffer again.
      return value instanceof Uint8Array ? new Uint8Array(value) : encodeItem(value);
    } catch (error) {
      exchange.cancel(error);
      throw error;
    }
  }

  const readInTime = (): ReturnType<typeof read> => exchange.inTime(read);
  // The first item settles the content type.
  const first = await readInTime();
  if (!first) return { body: new Blob([]), type: BYTES_TYPE };
  const body = CAN_STREAM ? flow(first, read, close) : await gather(first, readInTime, exchange);
  return { body, type: type ?? BYTES_TYPE };
}

type Read = () => Promise<Uint8Array | undefined>;

function flow(first: Uint8Array, read: Read, cancel: () => void): ReadableStream<Uint8Array> {
  type Controller = ReadableStreamDefaultController<Uint8Array>;
  const start = (controller: Controller): void => controller.enqueue(first);
  let turnBegan = performance.now();
  const pull = async (controller: Controller): Promise<void> => {
    if (performance.now() - turnBegan > MAX_TURN_MS) {
      await new Promise((resolve) => setTimeout(resolve));
      turnBegan = performance.now();
    }
    const bytes = await read();
    if (bytes) controller.enqueue(bytes);
    else controller.close();
  };
  return new ReadableStream({ start, pull, cancel }, { highWaterMark: 0 });
}

async function gather(first: Uint8Array, read: Read, exchange: Exchange): Promise<Blob> {
  const pieces: Uint8Array[] = [];
  let size = 0;
  for (let bytes: Uint8Array | undefined = first; bytes; bytes = await read()) {
    size += bytes.length;
    if (size > MAX_GATHERED_BYTES || pieces.length === MAX_GATHERED_ITEMS) {
      const message =
        'A browser can send 256 MiB or a million items of a stream. Pass a Blob, or use a WebSocket.';
      throw exchange.error(413, message);
    }
    pieces.push(bytes);
  }
  return new Blob(pieces);
}

function sourceOf(input: object): Source {
  if (input instanceof ReadableStream) {
    // Safari can't iterate one, and elsewhere `return` would wait behind a pending read.
    const reader = input.getReader();
    return { next: () => reader.read(), return: () => reader.cancel() };
  }
  if (Symbol.asyncIterator in input) {
    const iterator = (input as AsyncIterable<unknown>)[Symbol.asyncIterator]();
    // The `return` of a Node.js stream's iterator would wait behind a pending read too.
    const { destroy } = input as { destroy?: unknown };
    if (typeof destroy !== 'function') return iterator;
    return { next: () => iterator.next(), return: () => destroy.call(input) };
  }
  return (input as Iterable<unknown>)[Symbol.iterator]();
}
