import { forwardedProtocol, unpackClient } from '@troupe/protocol/call/client';
import { unpackHeaders } from '@troupe/protocol/call/query';
import { decompress } from '@troupe/shared/bytes/decompress';
import { ServeError } from '@troupe/shared/errors/serve-error';
import type { Invocation } from '../calls/invocation.js';

/** Anyone may state the scheme. Only a trusted peer may state a host other than `Host`. */
function originOf(headers: Headers, { packedClient = '' }: Invocation): string {
  const scheme = forwardedProtocol(headers.get('x-forwarded-proto'));
  const { host } = unpackClient(packedClient, headers);
  return URL.parse(`${scheme}://${host}`)?.origin ?? `${scheme}://localhost`;
}

/** The argument list of a mounted `fetch`: the request, as if the application were at the root. */
export async function toRequest(invocation: Invocation): Promise<[Request]> {
  const { query, rootPath, context } = invocation;
  const { verb: method = 'GET', contentEncoding, maxBodyBytes = Number.POSITIVE_INFINITY } = query;
  const headers = unpackHeaders(query.headers);
  headers.set('x-forwarded-prefix', rootPath);
  headers.set('x-request-id', query.requestId);
  let bytes = query.body;
  if (contentEncoding) {
    bytes = await decompress(bytes, contentEncoding, maxBodyBytes, invocation);
    headers.delete('content-encoding');
    headers.set('content-length', `${bytes.length}`);
  }
  const body = method === 'GET' || method === 'HEAD' || bytes.length === 0 ? null : bytes;
  if (!body && bytes.length > 0) headers.delete('content-length');
  if (method === 'TRACE') throw new ServeError(405, 'TRACE is not served.');
  const request = new Request(originOf(headers, invocation) + query.url, { method, headers, body });
  // A signal given to the constructor is followed only until the Request is garbage-collected,
  // which may be while the handler still listens to it.
  return [Object.defineProperty(request, 'signal', { get: () => context.signal })];
}

/** Puts the prefix back on a redirect within this origin, unless the application already has. */
export function prefixLocation(location: string, invocation: Invocation): string {
  const { rootPath, packedHeaders } = invocation;
  const isPath = /^\/(?![/\\])/.test(location);
  const origin = originOf(unpackHeaders(packedHeaders), invocation);
  const url = isPath ? URL.parse(location, origin) : URL.parse(location);
  if (!url || url.host !== new URL(origin).host) return location;
  if (url.pathname === rootPath || url.pathname.startsWith(`${rootPath}/`)) return location;
  if (isPath) return rootPath + location;
  url.pathname = rootPath + url.pathname;
  return url.href;
}
