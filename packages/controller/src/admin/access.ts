import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { ServeError } from '@troupe/shared/errors/serve-error';
import { isLoopback } from '@troupe/shared/process/listen';

/**
 * On loopback there may be no token, so a web page must be kept out: it could post here from its own
 * origin, or point its own host name at 127.0.0.1.
 */
export function refuseForeignPages({ host = '', origin }: IncomingHttpHeaders): void {
  if (!isLoopback(URL.parse(`http://${host}`)?.hostname ?? '')) {
    throw new ServeError(403, 'The admin API on loopback answers only to a loopback Host.');
  }
  if (origin !== undefined && URL.parse(origin)?.host !== host) {
    throw new ServeError(403, 'The admin API does not answer pages from another Origin.');
  }
}

const digest = (text: string): Buffer => createHash('sha256').update(text).digest();

export function requireToken({ authorization = '' }: IncomingHttpHeaders, token: string): void {
  const offered = /^Bearer +(.+)$/i.exec(authorization)?.[1];
  if (offered !== undefined && timingSafeEqual(digest(offered), digest(token))) return;
  throw new ServeError(
    401,
    `The admin token is ${offered === undefined ? 'missing' : 'wrong'}. Pass --token or set ` +
      "TROUPE_TOKEN; `troupe token` prints it on the controller's machine.",
  );
}
