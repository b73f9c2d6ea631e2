// `troupe-serve/node`: mounts applications that were written for `node:http`.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { exchange, type Listener } from './exchange.js';

/** A `node:http` request listener, which an Express app is, or a Koa or Fastify app. */
export type NodeApp =
  | ((request: IncomingMessage, response: ServerResponse) => unknown)
  | { callback(): (request: IncomingMessage, response: ServerResponse) => unknown }
  | {
      ready(): PromiseLike<unknown>;
      routing(request: IncomingMessage, response: ServerResponse): unknown;
    };

/**
 * Makes a deployment's `fetch` from an Express, Fastify or Koa app. The app opens no port.
 *
 * ```ts
 * class Site {
 *   fetch = fromNode(app);
 * }
 * ```
 */
export function fromNode(app: NodeApp): (request: Request) => Promise<Response> {
  const start = starterOf(app);
  let listener: Promise<Listener> | undefined;
  return async (request) => {
    // Not sooner: `setup()` may still add routes, and Troupe also constructs a class just to see it.
    listener ??= start();
    return exchange(request, await listener);
  };
}

function starterOf(app: NodeApp): () => Promise<Listener> {
  if (typeof app === 'function') return async () => app;
  if (typeof app === 'object' && app !== null) {
    if ('callback' in app) return async () => app.callback();
    if ('routing' in app) {
      return async () => {
        await app.ready();
        return (request, response) => app.routing(request, response);
      };
    }
  }
  throw new TypeError(
    'fromNode() takes an Express, Fastify or Koa app, or a (request, response) function.',
  );
}
