import type { IoShape } from '@troupe/protocol/control/manifest';
import type { Schema } from '@troupe/sdk/schema';
import { charsetOf, decodeText } from '@troupe/shared/bytes/text';
import { parseUrlEncoded } from './form.js';
import { inputShape } from './input-shape.js';
import { unreadable } from './invalid-input.js';
import { looksLikeJson, parseJson } from './parse-json.js';
import { parseMsgpack } from './parse-msgpack.js';
import { parseMultipart } from './parse-multipart.js';

type Format = 'json' | 'msgpack' | 'text' | 'form' | 'multipart' | 'bytes';

/** Reads an HTTP body by its type and, where the type says too little, by what the schema takes. */
export function decodeBody(
  body: Uint8Array,
  contentType: string,
  schema: Schema | undefined,
): unknown {
  const format = formatOf(contentType);
  const shape = inputShape(schema);
  if (body.length === 0 && format !== 'text') return undefined;
  if (format === 'multipart') return parseMultipart(body, contentType);
  if (shape?.kind === 'file') return asFile(body, format === 'form' ? '' : contentType);
  if (format === 'msgpack') return parseMsgpack(body);
  if (format === 'json' || isUnlabelledJson(body, format, contentType, shape)) {
    return parseJson(body, contentType, shape);
  }
  if (shape?.kind === 'table') return asFile(body, contentType);
  if (format === 'form') return parseUrlEncoded(readText(body, contentType));
  return format === 'text' ? readText(body, contentType) : ownBytes(body);
}

function formatOf(contentType: string): Format {
  if (contentType === 'application/json') return 'json';
  const type = (contentType.split(';', 1)[0] as string).trim().toLowerCase();
  if (type === 'application/json' || type.endsWith('+json')) return 'json';
  if (type === 'application/x-www-form-urlencoded') return 'form';
  if (type === 'multipart/form-data') return 'multipart';
  if (/^application\/(x-|vnd\.)?msgpack$/.test(type)) return 'msgpack';
  return type.startsWith('text/') ? 'text' : 'bytes';
}

/** `curl -d` labels everything as a form, and `fetch` labels every string as plain text. */
function isUnlabelledJson(
  body: Uint8Array,
  format: Format,
  contentType: string,
  shape: IoShape | undefined,
): boolean {
  if (!shape) return format === 'form' && looksLikeJson(body, 'value');
  const isVague = format === 'form' || /^(text\/plain|$)/i.test(contentType);
  // A CSV may well begin with a quote.
  return isVague && looksLikeJson(body, shape.kind === 'table' ? 'collection' : 'value');
}

function asFile(body: Uint8Array, type: string): File {
  return new File([body], 'file', { type: type || 'application/octet-stream' });
}

function readText(body: Uint8Array, contentType: string): string {
  try {
    return decodeText(body, charsetOf(contentType));
  } catch (error) {
    throw unreadable('text', (error as Error).message);
  }
}

/** Handlers pass `bytes.buffer` on, which must then hold this body and no other request's. */
function ownBytes(body: Uint8Array): Uint8Array {
  const isWhole = body.byteLength === body.buffer.byteLength;
  return isWhole ? new Uint8Array(body.buffer) : new Uint8Array(body);
}
