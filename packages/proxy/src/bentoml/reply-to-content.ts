import type { IoShape } from '@troupe/protocol/control/manifest';
import { ServeError } from '@troupe/shared/errors/serve-error';
import { bytesOf } from '../rpc/tensor-bytes.js';
import {
  readResponse,
  throwIfErrorResponse,
  type WholeReply,
  type WholeResponse,
} from '../rpc/whole-reply.js';
import type { Content } from './content.js';
import { toContent } from './result-to-content.js';
import type { SentColumns } from './sent-columns.js';
import { collectedShape, isTextShape } from './shapes.js';

/** Bytes with no media type go back as `serialized_bytes` if the request came that way. */
export async function replyToContent(
  reply: WholeReply,
  shape: IoShape | undefined,
  wasSerialized: boolean,
  sent?: SentColumns,
): Promise<Content | undefined> {
  if (reply.kind === 'response') return responseContent(reply);
  const isStream = reply.kind === 'stream';
  const result = isStream ? join(reply.chunks, shape) : reply.value;
  if (result === undefined) return undefined;
  if (wasSerialized && result instanceof Uint8Array) {
    return { kind: 'serialized_bytes', bytes: bytesOf(result) };
  }
  return toContent(result, isStream ? collectedShape(shape) : shape, sent);
}

function join(chunks: unknown[], shape: IoShape | undefined): unknown {
  if (chunks.length === 0)
    return isTextShape(shape) ? '' : shape?.kind === 'file' ? new Blob([]) : [];
  if (chunks.every((chunk) => typeof chunk === 'string')) return chunks.join('');
  if (chunks.every((chunk) => chunk instanceof Uint8Array)) return Buffer.concat(chunks);
  if (chunks.every((chunk) => chunk instanceof Blob)) {
    return new Blob(chunks, { type: chunks[0]?.type ?? '' });
  }
  return chunks;
}

function responseContent(response: WholeResponse): Content | undefined {
  throwIfErrorResponse(response);
  const {
    head: { status },
    body: bytes,
  } = response;
  const { mediaType, text } = readResponse(response);
  if (status >= 300)
    throw new ServeError(501, `gRPC cannot carry the handler's ${status} redirect.`);
  if (bytes.length === 0) return undefined;
  if (text === undefined) return { kind: 'file', bytes, mediaType };
  if (/^text\//i.test(mediaType)) return { kind: 'text', text };
  return { kind: 'json', value: JSON.parse(text) };
}
