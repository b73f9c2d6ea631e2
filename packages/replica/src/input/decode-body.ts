import { readLoneFile } from '@troupe/protocol/call/typed-client';
import type { IoShape } from '@troupe/protocol/control/manifest';
import { isOpenTable } from '@troupe/protocol/control/open-io';
import type { Schema } from '@troupe/sdk/schema';
import { parseMediaType } from '@troupe/shared/bytes/media-type';
import { decodeText } from '@troupe/shared/bytes/text';
import { Form, parseUrlEncoded } from './form.js';
import { inputShape } from './input-shape.js';
import { unreadable } from './invalid-input.js';
import { parseMsgpack } from './parse-msgpack.js';
import { looksLikeJson, readJsonBody } from './read-json.js';

type Format = 'json' | 'msgpack' | 'text' | 'form' | 'multipart' | 'bytes';

const LINE_FEED = 0x0a;
const CARRIAGE_RETURN = 0x0d;
const OPEN_LIST = 0x5b;

/**
 * Reads an HTTP body by its type and, where the type says too little, by what the schema takes.
 * Only a multipart body gives a promise.
 */
export function decodeBody(
  body: Uint8Array,
  contentType: string,
  schema: Schema | undefined,
): unknown {
  const { essence, charset, boundary } = parseMediaType(contentType);
  const format = formatOf(essence);
  const shape = inputShape(schema);
  if (body.length === 0 && format !== 'text') return undefined;
  const loneFile = format === 'bytes' && readLoneFile(body, contentType);
  if (loneFile) return loneFile;
  if (format === 'multipart') return readMultipart(body, boundary);
  if (shape?.kind === 'file') return asFile(body, format === 'form' ? '' : contentType);
  if (format === 'msgpack') return parseMsgpack(body);
  if (format === 'json' || isUnlabelledJson(body, format, essence, shape)) {
    return readJsonBody(body, charset, shape);
  }
  if (format === 'form' && isOpenTable(shape)) checkLineEnds(body);
  if (shape?.kind === 'table') return asFile(body, contentType);
  if (format === 'form') return parseUrlEncoded(readText(body, charset));
  return format === 'text' ? readText(body, charset) : ownBytes(body);
}

function formatOf(type: string): Format {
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
  type: string,
  shape: IoShape | undefined,
): boolean {
  if (!shape) return format === 'form' && looksLikeJson(body, 'value');
  const isVague = format === 'form' || type === 'text/plain' || type === '';
  // For a table, a leading quote does not suggest JSON: many CSVs begin with one.
  return isVague && looksLikeJson(body, shape.kind === 'table' ? 'collection' : 'value');
}

/** With no columns to look for, a file that has lost its line ends would pass for a long header. */
function checkLineEnds(body: Uint8Array): void {
  if (body.includes(LINE_FEED) || body.includes(CARRIAGE_RETURN)) return;
  // The table has a better message for JSON that is no list of rows.
  if (body[0] === OPEN_LIST) return;
  throw unreadable('CSV', 'It has only one line. curl -d drops line ends, so use --data-binary');
}

/** Few applications get forms, so their parser is loaded by the first one. */
async function readMultipart(body: Uint8Array, boundary: string | undefined): Promise<Form> {
  const { parseMultipart } = await import('./parse-multipart.js');
  return new Form(await parseMultipart(body, boundary));
}

function asFile(body: Uint8Array, type: string): File {
  return new File([body], 'file', { type: type || 'application/octet-stream' });
}

function readText(body: Uint8Array, charset: string | undefined): string {
  try {
    return decodeText(body, charset);
  } catch (error) {
    throw unreadable('text', (error as Error).message);
  }
}

/** Handlers pass `bytes.buffer` on, which must then hold this body and no other request's. */
export function ownBytes(body: Uint8Array): Uint8Array {
  const isWhole = body.byteLength === body.buffer.byteLength;
  return isWhole ? new Uint8Array(body.buffer) : new Uint8Array(body);
}
