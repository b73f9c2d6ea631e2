import type { IncomingMessage } from 'node:http';
import { OWN_RESPONSE_HEADER } from '@troupe/protocol/call/typed-client';

const PREFLIGHT_CACHE_SECONDS = '600';
const EXPOSED_HEADERS = [
  'x-request-id',
  'retry-after',
  'location',
  'inference-header-content-length',
  OWN_RESPONSE_HEADER,
].join(', ');

/**
 * The headers that let pages from the listed origins call the proxy. `*` admits every origin, but
 * never with cookies. A `preflight` needs no other answer than these.
 */
export function corsFor(
  { method, headers }: IncomingMessage,
  origins: readonly string[],
): { headers: string[]; preflight: boolean } {
  const { origin } = headers;
  const cors = ['vary', 'Origin'];
  if (origin !== undefined && origins.includes(origin)) {
    cors.push('access-control-allow-origin', origin, 'access-control-allow-credentials', 'true');
  } else if (origin !== undefined && origins.includes('*')) {
    cors.push('access-control-allow-origin', '*');
  } else return { headers: cors, preflight: false };

  const askedMethod = headers['access-control-request-method'];
  if (method !== 'OPTIONS' || askedMethod === undefined) {
    cors.push('access-control-expose-headers', EXPOSED_HEADERS);
    return { headers: cors, preflight: false };
  }
  const askedHeaders = headers['access-control-request-headers'];
  if (askedHeaders) cors.push('access-control-allow-headers', askedHeaders);
  cors.push('access-control-allow-methods', askedMethod);
  cors.push('access-control-max-age', PREFLIGHT_CACHE_SECONDS);
  return { headers: cors, preflight: true };
}

/** A browser refuses a response that allows its origin twice, so ours replace the application's. */
export function mergeCorsHeaders(headers: string[], cors: readonly string[]): string[] {
  const replaced = (name = ''): boolean =>
    name.startsWith('access-control-allow-') && cors.includes(name);
  return [...headers.filter((_value, at) => !replaced(headers[at - (at % 2)])), ...cors];
}
