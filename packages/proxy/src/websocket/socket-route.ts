import type { IncomingMessage } from 'node:http';
import type { InputLimits } from '@troupe/protocol/call/input-stream';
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
}

/** Any request that this finds nothing for is ordinary HTTP, whatever its `Upgrade` header says. */
export function socketRouteOf(request: IncomingMessage, gateway: Gateway): SocketRoute | undefined {
  if (request.method !== 'GET' || request.headers.upgrade?.toLowerCase() !== 'websocket') return;
  const [fullPath = ''] = originForm(request.url ?? '/').split('?', 1);
  const ingress = fullPath.startsWith('/-/') ? undefined : gateway.match(fullPath);
  if (!ingress) return;
  const path = fullPath.slice(ingress.rootPath.length) || '/';
  const method = methodFor(ingress, path) ?? '';
  const limits = ingress.inputStreams.get(method);
  return limits && { ingress, method, path, limits };
}
