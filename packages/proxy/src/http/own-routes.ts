import { ServeError } from '@troupe/shared/errors/serve-error';
import type { Exchange } from './exchange.js';

const OWN_ROUTES: Record<string, (exchange: Exchange) => void | Promise<void>> = {
  '/-/healthz'(exchange) {
    const { whyUnhealthy } = exchange.gateway;
    if (whyUnhealthy) throw new ServeError(503, whyUnhealthy);
    exchange.respond(200, ['content-type', 'text/plain'], 'ok\n');
  },

  '/-/livez'(exchange) {
    exchange.respond(200, ['content-type', 'text/plain'], 'ok\n');
  },

  '/-/routes'(exchange) {
    const { ingresses } = exchange.gateway;
    const routes = ingresses.map(({ routePrefix, application }) => [routePrefix, application]);
    exchange.respondJson(200, Object.fromEntries(routes));
  },

  async '/-/openapi.json'(exchange) {
    const { openApiDocument } = await import('../openapi/document.js');
    exchange.respondJson(200, openApiDocument(exchange.gateway.ingresses));
  },

  async '/-/docs'(exchange) {
    const { html, contentSecurityPolicy } = (await import('../openapi/docs-page.js')).docsPage();
    const type = ['content-type', 'text/html; charset=utf-8'];
    exchange.respond(200, [...type, 'content-security-policy', contentSecurityPolicy], html);
  },
};

/** The paths under `/-/`, which no application can have. */
export async function serveOwnRoute(exchange: Exchange): Promise<void> {
  const serve = OWN_ROUTES[exchange.path.replace(/\/$/, '')];
  if (!serve) throw new ServeError(404, `The proxy has ${Object.keys(OWN_ROUTES).join(', ')}.`);
  const { method } = exchange.request;
  if (method === 'GET' || method === 'HEAD') await serve(exchange);
  else exchange.fail(new ServeError(405, 'Use GET.'), ['allow', 'GET, HEAD']);
}
