import type { IncomingHttpHeaders } from 'node:http';
import {
  BYTES_TYPE,
  ITEMS_TYPE,
  isTypedClient,
  STREAM_EXPECTED,
} from '@troupe/protocol/call/typed-client';
import { ServeError } from '@troupe/shared/errors/serve-error';
import type { Ingress } from '../gateway.js';

/**
 * Refuses what the typed client sent in a form that the field would misread. The client sends an
 * array as one JSON value, and sends it again as items when it is told that the field takes them.
 */
export function checkTypedInput(
  headers: IncomingHttpHeaders,
  ingress: Ingress,
  field: string,
): void {
  if (!isTypedClient(headers.accept)) return;
  const type = headers['content-type'];
  if (!ingress.inputStreams.has(field)) {
    if (type !== ITEMS_TYPE && type !== BYTES_TYPE) return;
    throw new ServeError(415, `A stream was sent to ${field}, whose input is not an io.stream().`);
  }
  if (type === 'application/json' || type?.startsWith('multipart/')) {
    const message = `${field} takes a stream. Pass an iterable, a ReadableStream or a Blob.`;
    throw new ServeError(415, message, { code: STREAM_EXPECTED });
  }
  const takesBytes = !ingress.surface.apis.find(({ name }) => name === field)?.input;
  if (type === ITEMS_TYPE && takesBytes) {
    throw new ServeError(415, `${field} takes a stream of bytes. Give it Uint8Arrays or a Blob.`);
  }
  // A stream with no items is of either kind.
  if (type === BYTES_TYPE && !takesBytes && headers['content-length'] !== '0') {
    throw new ServeError(415, `${field} takes a stream of JSON items, or a Blob of NDJSON.`);
  }
}
