import { unescape as decodeSegment } from 'node:querystring';
import { ServeError } from '@troupe/shared/errors/serve-error';
import type { Exchange } from '../http/exchange.js';
import { infer } from './infer.js';
import { modelMetadata, serverMetadata, whyNotReady } from './metadata.js';
import { chooseModel, lookUpModel, routeOf, whyNoModel, whyOnlyStreamed } from './models.js';

const MODEL_PATH = /^\/v2\/models\/([^/]+)(?:\/versions\/([^/]+))?(\/ready|\/infer)?$/;
const NO_SUCH_ROUTE =
  'The Open Inference Protocol has /v2, /v2/health/live, /v2/health/ready, and ' +
  '/v2/models/<name> with /ready and /infer.';

const SERVER_ROUTES: Record<string, (exchange: Exchange) => object> = {
  '/v2': serverMetadata,
  '/v2/health/live': () => ({ live: true }),
  '/v2/health/ready'({ gateway: { whyUnhealthy } }) {
    if (whyUnhealthy) throw new ServeError(503, whyUnhealthy);
    return { ready: true };
  },
};

/** The paths under `/v2`. */
export async function serveOpenInference(exchange: Exchange): Promise<void> {
  exchange.errorFormat = ({ message }) => JSON.stringify({ error: message });
  const path = exchange.path.replace(/\/$/, '');
  const serve = SERVER_ROUTES[path];
  if (serve) {
    if (allows(exchange, 'GET', 'HEAD')) exchange.respondJson(200, serve(exchange));
    return;
  }

  const [, encodedName = '', version, action] = MODEL_PATH.exec(path) ?? [];
  const name = decodeSegment(encodedName);
  const { ingresses } = exchange.gateway;
  const model =
    action === '/infer' ? chooseModel(exchange.admission, name) : lookUpModel(ingresses, name);
  if (!model) {
    exchange.attribute('', '');
    throw exchange.gateway.notFound(name ? whyNoModel(ingresses, name) : NO_SUCH_ROUTE);
  }
  if (action === '/infer') {
    exchange.attribute(model.ingress.application, routeOf(model));
    if (model.decoupled) throw new ServeError(404, whyOnlyStreamed(model));
    if (allows(exchange, 'POST')) await infer(exchange, model, name, version);
  } else if (allows(exchange, 'GET', 'HEAD')) {
    const unready = action && whyNotReady(exchange.gateway, name, model);
    if (unready) throw new ServeError(503, unready);
    exchange.respondJson(200, action ? { name, ready: true } : modelMetadata(name, model));
  }
}

function allows(exchange: Exchange, ...verbs: string[]): boolean {
  if (verbs.includes(exchange.request.method ?? '')) return true;
  exchange.respondJson(405, { error: `Use ${verbs[0]}.` }, ['allow', verbs.join(', ')]);
  return false;
}
