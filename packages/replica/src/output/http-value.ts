import { EMPTY_BODY, type ReplyHead } from '@troupe/protocol/call/query';
import { isTypedClient } from '@troupe/protocol/call/typed-client';
import { packMsgpack, stringifyJson } from '@troupe/protocol/codec/json';
import { checkHeader } from './check-head.js';
import { hasFileField, multipartReply } from './multipart-reply.js';
import type { Reply } from './reply.js';
import { attachmentsReply } from './typed-client-reply.js';

export function httpHead(contentType: string): ReplyHead {
  return { kind: 'response', status: 200, headers: ['content-type', contentType] };
}

export const TEXT_HEAD = httpHead('text/plain; charset=utf-8');
export const BYTES_HEAD = httpHead('application/octet-stream');
const JSON_HEAD = httpHead('application/json');
const MSGPACK_HEAD = httpHead('application/msgpack');
const NO_CONTENT: Reply = {
  head: { kind: 'response', status: 204, headers: [] },
  body: EMPTY_BODY,
};

/** Whether an Accept header names the type itself, and does not rule it out with `q=0`. */
export function accepts(accept: string | undefined, type: RegExp): boolean {
  if (accept === undefined || !type.test(accept)) return false;
  return accept.split(',').some((range) => type.test(range) && !/;\s*q=0(\.0*)?\s*$/i.test(range));
}

const MSGPACK_TYPE = /application\/(x-|vnd\.)?msgpack/i;

export function httpValueReply(value: unknown, accept: string | undefined): Reply | Promise<Reply> {
  if (value === undefined) return NO_CONTENT;
  if (typeof value === 'string') return { head: TEXT_HEAD, body: Buffer.from(value) };
  if (value instanceof Uint8Array) return { head: BYTES_HEAD, body: copyOf(value) };
  if (value instanceof ArrayBuffer) return httpValueReply(new Uint8Array(value), accept);
  if (value instanceof Blob || hasFileField(value)) {
    if (isTypedClient(accept)) return attachmentsReply(value);
    return value instanceof Blob ? blobReply(value) : multipartReply(value);
  }
  if (accepts(accept, MSGPACK_TYPE)) return { head: MSGPACK_HEAD, body: packMsgpack(value) };
  return { head: JSON_HEAD, body: Buffer.from(stringifyJson(value)) };
}

/** Bytes are sent later, and models often reuse one output buffer for every call. */
export function copyOf(bytes: Uint8Array): Uint8Array {
  return Buffer.from(bytes);
}

async function blobReply(blob: Blob): Promise<Reply> {
  const { type } = blob;
  const head = type ? httpHead(checkHeader('content-type', type)[1]) : BYTES_HEAD;
  return { head, body: new Uint8Array(await blob.arrayBuffer()) };
}
