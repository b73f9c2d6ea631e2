import type { Middleware } from '@troupe/sdk/middleware';
import type { Context } from '@troupe/sdk/scope';

/**
 * Runs `chain` in order around `last`. It settles only when all that it started has, and nothing
 * starts after that, so a method never outlives its call's slot or its actor's lock.
 */
export async function runMiddleware(
  chain: readonly Middleware[],
  call: Context,
  last: () => Promise<unknown>,
  index = 0,
): Promise<unknown> {
  const middleware = chain[index];
  if (!middleware) return last();
  let rest: Promise<unknown> | undefined;
  let restEnded: Promise<unknown> | undefined;
  let returned = false;

  const next = (): Promise<unknown> => {
    if (rest || returned) {
      const when = rest ? 'twice' : 'after it had returned';
      const name = middleware.name || `number ${index + 1}`;
      return Promise.reject(new Error(`The middleware ${name} called next() ${when}.`));
    }
    rest = runMiddleware(chain, call, last, index + 1);
    restEnded = rest.catch(() => {});
    return rest;
  };

  try {
    const result = await middleware(call, next);
    // As in Koa and Hono, a bare `await next()` leaves the outcome as it is.
    return result === undefined ? rest : result;
  } finally {
    returned = true;
    await restEnded;
  }
}
