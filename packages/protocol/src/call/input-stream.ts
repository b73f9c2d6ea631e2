// A stream that flows from a caller to a replica, on the credit scheme of a reply's stream. None of
// it leaves until the replica has accepted the call, so a call that is refused has lost nothing.

import { ServeError } from '@troupe/shared/errors/serve-error';

/**
 * What an input stream's items are.
 * - `body`: pieces of an HTTP body, cut anywhere and perhaps compressed.
 * - `socket`: a WebSocket's messages. Once it is accepted, the reply's chunks are messages too.
 * - `iterable`, `readable`: an encoded value each, from a handle's argument of that kind.
 */
export type InputForm = 'body' | 'socket' | 'iterable' | 'readable';

export interface InputStreams {
  /** Each stream's place in the argument list, by which messages name it, and its form. */
  forms: [place: number, form: InputForm][];
  /** Once it is accepted, the call has no deadline. */
  endless: boolean;
}

export interface InputLimits {
  maxItemBytes: number;
  /** For all the items together. */
  maxBytes?: number;
}

/** A replica tells of a handler's progress at most this often, so its router allows this much more. */
export const PROGRESS_PERIOD_MS = 10;

/** The codes of errors for which a WebSocket has a close code of its own. */
export const STREAM_CODES = {
  invalidItem: 'invalid_item',
  largeItem: 'item_too_large',
  drained: 'draining',
} as const;

/** A proxy or a replica is stopping, and has ended the stream for that reason alone. */
export function isDrained(error: unknown): error is ServeError {
  return error instanceof ServeError && error.code === STREAM_CODES.drained;
}

const BINARY = 0;
const TEXT = 1;

/** A chunk of a `messages` reply: a byte that tells text from binary, and then the payload. */
export function toMessageChunk(payload: string | Uint8Array): Uint8Array {
  const chunk = Buffer.allocUnsafe(1 + Buffer.byteLength(payload));
  chunk[0] = typeof payload === 'string' ? TEXT : BINARY;
  if (typeof payload === 'string') chunk.write(payload, 1);
  else chunk.set(payload, 1);
  return chunk;
}

export function isTextMessage(chunk: Uint8Array): boolean {
  return chunk[0] === TEXT;
}

export function payloadOf(chunk: Uint8Array): Uint8Array {
  return chunk.subarray(1);
}
