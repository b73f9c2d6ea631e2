import { ServeError } from '@troupe/shared/errors/serve-error';

/**
 * CORS does not cover WebSockets: a browser lets any page open one, and sends the user's cookies
 * with it. So the server has to judge the page. As with CORS, `*` admits all, but with no cookies.
 */
export function admitOrigin(
  origin: string | undefined,
  host: string,
  corsOrigins: readonly string[],
): { withCookies: boolean } {
  if (origin === undefined || corsOrigins.includes(origin) || isOn(host, origin)) {
    return { withCookies: true };
  }
  if (corsOrigins.includes('*')) return { withCookies: false };
  const advice = 'List it in --cors-origin, or have your load balancer pass on the Host header.';
  throw new ServeError(403, `A page of ${origin} may not open a WebSocket to ${host}. ${advice}`);
}

function isOn(host: string, origin: string): boolean {
  const page = URL.parse(origin);
  // Under the page's scheme, so that a default port counts the same whether it is written or not.
  return Boolean(page?.host) && page?.host === URL.parse(`${page?.protocol}//${host}`)?.host;
}
