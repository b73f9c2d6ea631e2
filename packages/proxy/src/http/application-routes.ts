import type { OutgoingQuery } from '@troupe/protocol/call/query';
import { ServeError } from '@troupe/shared/errors/serve-error';
import type { MethodFinder } from '../canary/split.js';
import type { Ingress } from '../gateway.js';
import type { Exchange } from './exchange.js';
import { HttpReply } from './http-reply.js';
import { jobRouteOf } from './job-routes.js';
import { StreamedBody } from './streamed-body.js';
import { followTemplates } from './templated-errors.js';
import { checkTypedInput } from './typed-client-input.js';

const API_VERBS = ['POST'];

/** Which method of the ingress a path under its prefix belongs to. */
export function methodFor({ surface, apiNames }: Ingress, path: string): string | undefined {
  const name = path.endsWith('/') ? path.slice(1, -1) : path.slice(1);
  if (name === '' && surface.hasCall) return 'call';
  const decoded = name.includes('%') ? decodeOrKeep(name) : name;
  if (apiNames.has(decoded)) return decoded;
  return surface.hasFetch ? 'fetch' : undefined;
}

function finderOf(path: string): MethodFinder {
  return (side) => jobRouteOf(side, path, decodeOrKeep)?.method ?? methodFor(side, path);
}

function decodeOrKeep(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

/** Turns a request under an application's prefix into a query, and sends it on its way. */
export function serveApplication(exchange: Exchange, matched: Ingress): void {
  const { request, admission } = exchange;
  const { application, routePrefix, rootPath, split } = matched;
  const path = exchange.path.slice(rootPath.length) || '/';
  const ingress = split ? admission.choose(split, finderOf(path)) : matched;
  const job = jobRouteOf(ingress, path, decodeOrKeep);
  const method = job?.method ?? methodFor(ingress, path);
  const isApi = method !== undefined && path !== '/' && ingress.apiNames.has(method);
  exchange.attribute(application, isApi ? `${rootPath}/${job?.label ?? method}` : routePrefix);
  const { fetchErrors } = ingress.surface;
  if (fetchErrors && method === 'fetch') followTemplates(exchange, fetchErrors, path);

  if (method === undefined) {
    const routes = [...ingress.apiNames].map((name) => `POST ${rootPath}/${name}`);
    const hint = routes.length > 0 ? ` It has ${routes.join(', ')}.` : '';
    throw new ServeError(404, `The application "${application}" has no such route.${hint}`);
  }
  const verbs = job?.verbs ?? API_VERBS;
  if (isApi && !verbs.includes(request.method ?? '')) {
    const ways = ingress.inputStreams.has(method) ? [...verbs, 'a WebSocket'] : verbs;
    const message = `Use ${ways.join(' or ')} for ${rootPath}/${job?.label ?? method}.`;
    exchange.fail(new ServeError(405, message), ['allow', verbs.join(', ')]);
    return;
  }

  checkTypedInput(request.headers, ingress, method);
  admission.enter(ingress);
  const limits = ingress.inputStreams.get(method);
  if (limits) {
    exchange.body = new StreamedBody(exchange, queryOf(exchange, method, path, []), limits);
  } else {
    exchange.readBody((body) => {
      admission.submit(queryOf(exchange, method, path, body), new HttpReply(exchange));
    });
  }
}

export function queryOf(
  { admission, request, search }: Exchange,
  method: string,
  path: string,
  body: Uint8Array[],
): OutgoingQuery {
  const { headers } = admission;
  const query = admission.queryFor('http', method, body);
  query.contentType = headers['content-type'];
  query.contentEncoding = headers['content-encoding'];
  query.accept = headers.accept;
  query.verb = request.method;
  query.url = path + search;
  return query;
}
