// The three results that the typed client is sent in a form of its own.
import { Attachments } from '@troupe/protocol/call/attachments';
import { BYTES_EVENT, OWN_RESPONSE_HEADER } from '@troupe/protocol/call/typed-client';
import { stringifyJson } from '@troupe/protocol/codec/json';
import { multipartReply } from './multipart-reply.js';
import type { Reply } from './reply.js';

/** For a file, or an object with files among its fields. */
export function attachmentsReply(result: Blob | Record<string, unknown>): Promise<Reply> {
  const attachments = new Attachments();
  const detach = (item: unknown): unknown => (item instanceof Blob ? attachments.add(item) : item);
  const value =
    result instanceof Blob
      ? detach(result)
      : Object.fromEntries(Object.entries(result).map(([name, field]) => [name, detach(field)]));
  return multipartReply(attachments.toParts(stringifyJson(value)));
}

export function bytesEvent({ buffer, byteOffset, length }: Uint8Array): Uint8Array {
  const data = Buffer.from(buffer, byteOffset, length).toString('base64');
  return Buffer.from(`event: ${BYTES_EVENT}\ndata: ${data}\n\n`);
}

export function markOwnResponse({ head, body }: Reply): Reply {
  return { head: { ...head, headers: [...head.headers, OWN_RESPONSE_HEADER, '1'] }, body };
}
