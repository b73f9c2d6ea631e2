import { LRUCache } from 'lru-cache';
import { type Middleware, ServeError } from 'troupe-serve';

const MAX_USERS = 100_000;

/** Allows each user so many requests in a window. Each replica counts by itself. */
export function rateLimit(limit: { requests: number; windowMs: number }): Middleware {
  const windows = new LRUCache<string, { used: number }>({ max: MAX_USERS, ttl: limit.windowMs });
  return (call, next) => {
    const { user } = call.locals;
    const window = windows.get(user) ?? { used: 0 };
    if (window.used === 0) windows.set(user, window);
    if (window.used >= limit.requests) {
      const seconds = Math.max(1, Math.ceil(windows.getRemainingTTL(user) / 1000));
      call.responseHeaders.set('retry-after', `${seconds}`);
      throw new ServeError(429, `Too many requests. Try again in ${seconds} s.`);
    }
    window.used++;
    return next();
  };
}
