import type { ReplyHead } from '@troupe/protocol/call/query';
import { isTypedClient } from '@troupe/protocol/call/typed-client';
import { encodeValue } from '@troupe/protocol/codec/codec';
import { stringifyJson } from '@troupe/protocol/codec/json';
import type { Schema } from '@troupe/sdk/schema';
import { openStream, type Stream } from '@troupe/shared/async/streams';
import type { Invocation } from '../calls/invocation.js';
import { accepts, BYTES_HEAD, copyOf, httpHead, TEXT_HEAD } from './http-value.js';
import { MESSAGES_HEAD, toMessage } from './messages.js';
import type { ChunkSource, Reply } from './reply.js';
import { stopOnCancel } from './send-stream.js';
import { bytesEvent } from './typed-client-reply.js';
import { validateOutput } from './validate-output.js';

const EVENTS_TYPE = /text\/event-stream/i;
const NDJSON_HEAD = httpHead('application/x-ndjson');
const EVENTS_HEAD: ReplyHead = {
  kind: 'events',
  status: 200,
  // `x-accel-buffering` keeps nginx from holding events back.
  headers: [
    'content-type',
    'text/event-stream',
    'cache-control',
    'no-cache',
    'x-accel-buffering',
    'no',
  ],
};

/** Waits for the first chunk, so that an error before it can still be an ordinary error. */
export async function streamReply(
  stream: Stream,
  schema: Schema | undefined,
  invocation: Invocation,
): Promise<Reply> {
  const { origin, accept } = invocation.query;
  const asEvents = origin === 'http' && accepts(accept, EVENTS_TYPE);
  const asMessages = invocation.inputs?.isOpenSocket;
  const httpEncoder = asMessages ? () => toMessage : asEvents ? eventEncoder : rawChunkEncoder;
  const encode = origin === 'http' ? httpEncoder(accept) : encodeValue;
  const { pull, stop } = openStream(stream);
  let lastValue: unknown;
  const next = async (): Promise<Uint8Array | undefined> => {
    const { done, value } = await pull();
    if (done) return undefined;
    lastValue = schema ? await validateOutput(schema, value) : value;
    return encode(lastValue);
  };

  let first: Promise<Uint8Array | undefined> | undefined = next();
  const body: ChunkSource = {
    next() {
      const chunk = first ?? next();
      first = undefined;
      return chunk;
    },
    stop,
  };
  const stopListening = stopOnCancel(body, invocation);
  try {
    await first;
  } catch (error) {
    await stop().catch(() => {});
    throw error;
  } finally {
    stopListening();
  }
  if (asMessages) return { head: MESSAGES_HEAD, body };
  if (origin === 'http') return { head: asEvents ? EVENTS_HEAD : rawHead(lastValue), body };
  const kind = stream instanceof ReadableStream ? 'readable' : 'generator';
  return { head: { kind, status: 200, headers: [] }, body };
}

/** The same chunks, as the schema leaves them. Leaving it stops `stream`, started or not. */
export function validatedStream(stream: Stream, schema: Schema): AsyncIterableIterator<unknown> {
  const { pull, stop } = openStream(stream);
  return {
    async next() {
      const { done, value } = await pull();
      return done ? { done, value: undefined } : { value: await validateOutput(schema, value) };
    },
    async return() {
      await stop();
      return { done: true, value: undefined };
    },
    [Symbol.asyncIterator]() {
      return this;
    },
  };
}

function eventEncoder(accept: string | undefined): (value: unknown) => Uint8Array {
  if (!isTypedClient(accept)) return toEvent;
  return (value) => (value instanceof Uint8Array ? bytesEvent(value) : toEvent(value));
}

function toEvent(value: unknown): Uint8Array {
  return Buffer.from(`data: ${stringifyJson(value ?? null)}\n\n`);
}

function rawHead(firstValue: unknown): ReplyHead {
  if (firstValue instanceof Uint8Array) return BYTES_HEAD;
  return typeof firstValue === 'string' || firstValue === undefined ? TEXT_HEAD : NDJSON_HEAD;
}

function rawChunkEncoder(): (value: unknown) => Uint8Array {
  // A token may end with half of a surrogate pair, which has no UTF-8 until the other half comes.
  let heldBack = '';
  return (value) => {
    if (value instanceof Uint8Array) return copyOf(value);
    if (typeof value !== 'string') return Buffer.from(`${stringifyJson(value ?? null)}\n`);
    const text = heldBack + value;
    const whole = (text.charCodeAt(text.length - 1) & 0xfc00) !== 0xd800;
    heldBack = whole ? '' : text.slice(-1);
    return Buffer.from(whole ? text : text.slice(0, -1));
  };
}
