import type { IncomingMessage } from 'node:http';
import type { InputLimits } from '@troupe/protocol/call/input-stream';
import { ServeError } from '@troupe/shared/errors/serve-error';
import type { Admission } from '../admission/admission.js';
import type { Split } from '../canary/split.js';
import type { Gateway, Ingress } from '../gateway.js';
import { methodFor } from '../http/application-routes.js';
import { originForm } from '../http/exchange.js';

/** The `io.stream()` field that a WebSocket is for. */
export interface SocketRoute {
  ingress: Ingress;
  method: string;
  /** Under the application's prefix. */
  path: string;
  limits: InputLimits;
  /** The application has a canary, and a side is still to be chosen. */
  split?: Split;
}

/** Any request that this finds nothing for is ordinary HTTP, whatever its `Upgrade` header says. */
export function socketRouteOf(request: IncomingMessage, gateway: Gateway): SocketRoute | undefined {
  if (request.method !== 'GET' || request.headers.upgrade?.toLowerCase() !== 'websocket') return;
  const [fullPath = ''] = originForm(request.url ?? '/').split('?', 1);
  const ingress = fullPath.startsWith('/-/') ? undefined : gateway.match(fullPath);
  if (!ingress) return;
  const path = fullPath.slice(ingress.rootPath.length) || '/';
  const { split } = ingress;
  if (!split) return routeIn(ingress, path);
  const route = routeIn(ingress, path) ?? routeIn(split.canary.ingress, path);
  return route && { ...route, split };
}

/** During a canary, the route in the release that is to have the socket. Throws if that lacks it. */
export function chooseSocketRoute(admission: Admission, route: SocketRoute): SocketRoute {
  const { split, path } = route;
  if (!split) return route;
  const side = admission.choose(split, (one) => routeIn(one, path)?.method);
  const chosen = routeIn(side, path);
  if (chosen) return chosen;
  throw new ServeError(404, `The application "${side.application}" has no such route.`);
}

function routeIn(ingress: Ingress, path: string): SocketRoute | undefined {
  const method = methodFor(ingress, path) ?? '';
  const limits = ingress.inputStreams.get(method);
  return limits && { ingress, method, path, limits };
}
