import { unescape as decodeSegment } from 'node:querystring';
import { ServeError } from '@troupe/shared/errors/serve-error';
import { installation } from '@troupe/shared/process/installation';
import type { Exchange } from '../http/exchange.js';
import { infer } from './infer.js';
import { findModel, modelMetadata, modelsOf, whyNoModel } from './models.js';

const MODEL_PATH = /^\/v2\/models\/([^/]+)(?:\/versions\/([^/]+))?(\/ready|\/infer)?$/;
const NO_SUCH_ROUTE =
  'The Open Inference Protocol has /v2, /v2/health/live, /v2/health/ready, and ' +
  '/v2/models/<name> with /ready and /infer.';

const SERVER_ROUTES: Record<string, (exchange: Exchange) => object> = {
  '/v2': () => ({
    name: 'troupe',
    version: installation().version,
    extensions: ['binary_tensor_data'],
  }),
  '/v2/health/live': () => ({ live: true }),
  '/v2/health/ready'({ gateway: { healthy, draining } }) {
    if (healthy) return { ready: true };
    throw new ServeError(503, draining ? 'Draining.' : 'No application is ready yet.');
  },
};

/** The paths under `/v2`. */
export async function serveOpenInference(exchange: Exchange): Promise<void> {
  try {
    await route(exchange);
  } catch (thrown) {
    const { status, message } = exchange.disclose(thrown);
    exchange.respondJson(status, { error: message }, status === 503 ? ['retry-after', '1'] : []);
  }
}

async function route(exchange: Exchange): Promise<void> {
  const path = exchange.path.replace(/\/$/, '');
  const serve = SERVER_ROUTES[path];
  if (serve) {
    if (allows(exchange, 'GET', 'HEAD')) exchange.respondJson(200, serve(exchange));
    return;
  }

  const [, encodedName = '', version, action] = MODEL_PATH.exec(path) ?? [];
  const name = decodeSegment(encodedName);
  const models = exchange.gateway.ingresses.flatMap(modelsOf);
  const model = findModel(models, name);
  if (!model) {
    exchange.attribute('', '');
    throw exchange.gateway.notFound(name ? whyNoModel(models, name) : NO_SUCH_ROUTE);
  }
  const { application, ready, router } = model.ingress;
  if (action === '/infer') {
    exchange.attribute(application, `/v2/models/${model.fullName}/infer`);
    if (allows(exchange, 'POST')) await infer(exchange, model, name, version);
  } else if (allows(exchange, 'GET', 'HEAD')) {
    const isReady = ready && !exchange.gateway.draining && router.route.unavailable === undefined;
    if (action && !isReady) throw new ServeError(503, `The model "${name}" is not ready.`);
    exchange.respondJson(200, action ? { name, ready: true } : modelMetadata(name, model));
  }
}

function allows(exchange: Exchange, ...verbs: string[]): boolean {
  if (verbs.includes(exchange.request.method ?? '')) return true;
  exchange.respondJson(405, { error: `Use ${verbs[0]}.` }, ['allow', verbs.join(', ')]);
  return false;
}
