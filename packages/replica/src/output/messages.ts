import { toMessageChunk } from '@troupe/protocol/call/input-stream';
import { EMPTY_BODY, type ReplyHead } from '@troupe/protocol/call/query';
import { stringifyJson } from '@troupe/protocol/codec/json';
import type { Reply } from './reply.js';

export const MESSAGES_HEAD: ReplyHead = { kind: 'messages', status: 200, headers: [] };

/** A WebSocket's message: bytes are binary, strings are text, and the rest is JSON. */
export function toMessage(value: unknown): Uint8Array | Promise<Uint8Array> {
  if (typeof value === 'string' || value instanceof Uint8Array) return toMessageChunk(value);
  if (value instanceof ArrayBuffer) return toMessageChunk(new Uint8Array(value));
  if (value instanceof Blob) return value.arrayBuffer().then(toMessage);
  return toMessageChunk(stringifyJson(value ?? null));
}

/** The result of a socket's handler that is no generator: its one message, if it has one. */
export async function messageReply(value: unknown): Promise<Reply> {
  return { head: MESSAGES_HEAD, body: value === undefined ? EMPTY_BODY : await toMessage(value) };
}
