import type { Socket } from 'node:net';
import { unpackClient } from '@troupe/protocol/call/client';
import { STREAM_CODES } from '@troupe/protocol/call/input-stream';
import { packHeaders } from '@troupe/protocol/call/query';
import { ServeError } from '@troupe/shared/errors/serve-error';
import { METRICS } from '@troupe/shared/metrics/catalogue';
import { queryOf } from '../http/application-routes.js';
import type { Exchange } from '../http/exchange.js';
import type { HttpSettings } from '../http/http-server.js';
import { beginHandshake } from './handshake.js';
import { OpenSocket } from './open-socket.js';
import { admitOrigin } from './origin.js';
import { SocketCall } from './socket-call.js';
import { chooseSocketRoute, type SocketRoute } from './socket-route.js';

const DRAINING = new ServeError(503, 'This proxy is shutting down. Connect again.', {
  code: STREAM_CODES.drained,
});

/** Every WebSocket of one port: admitted, watched and drained. */
export class OpenSockets {
  readonly #open = new Set<OpenSocket>();
  /** Those that wait for a replica too, so that the limit holds whenever they open. */
  #connections = 0;
  #isDraining = false;

  constructor(private readonly settings: HttpSettings) {}

  get size(): number {
    return this.#open.size;
  }

  /** Throws if it is refused. `onUpgraded` must take the exchange and the socket from HTTP. */
  serve(exchange: Exchange, found: SocketRoute, onUpgraded: () => void): void {
    const { admission, gateway, request } = exchange;
    const { socket } = request;
    const route = chooseSocketRoute(admission, found);
    const { application, rootPath, routePrefix } = route.ingress;
    const label = route.path === '/' ? routePrefix : `${rootPath}/${route.method}`;
    exchange.attribute(application, label);
    const handshake = beginHandshake(exchange, socket, route.limits.maxItemBytes);
    admission.enter(route.ingress);
    const query = queryOf(exchange, route.method, route.path, []);
    const host = unpackClient(query.client ?? '', new Headers()).host || request.headers.host;
    if (!admitOrigin(handshake.origin, host ?? '', this.settings.corsOrigins).withCookies) {
      query.headers = packHeaders(withoutCookies(request.rawHeaders));
    }
    this.#count(socket);

    const gauge = gateway.recorder.gauge(METRICS.webSockets, { application, route: label });
    const onFinished = this.#forgetter(gauge);
    new SocketCall(exchange, query, (input) => {
      const ws = handshake.complete();
      if (!ws) return undefined;
      onUpgraded();
      const open = new OpenSocket(ws, socket, exchange, input, route, onFinished);
      this.#open.add(open);
      gauge.inc();
      if (this.#isDraining) open.endInput(DRAINING);
      return open;
    });
  }

  sweep(elapsedMs: number): void {
    for (const open of this.#open) open.sweep(elapsedMs);
  }

  /** A socket would never end by itself, so each gets the answers that it is owed and is closed. */
  drain(): void {
    this.#isDraining = true;
    for (const open of this.#open) open.endInput(DRAINING);
  }

  close(): void {
    for (const open of this.#open) open.cut(DRAINING);
  }

  #count(socket: Socket): void {
    if (this.#isDraining) throw DRAINING;
    const { maxWebsockets } = this.settings;
    if (this.#connections >= maxWebsockets) {
      const message = `The proxy has its limit of ${maxWebsockets} WebSockets (--max-websockets).`;
      throw new ServeError(503, message, { code: 'overloaded' });
    }
    this.#connections++;
    socket.on('close', this.#uncount);
  }

  readonly #uncount = (): void => {
    this.#connections--;
  };

  /** Made apart from `serve`, whose variables a closure would keep for as long as the socket. */
  #forgetter(gauge: { dec(): void }): (open: OpenSocket) => void {
    return (open) => {
      this.#open.delete(open);
      gauge.dec();
    };
  }
}

function withoutCookies(headers: readonly string[]): string[] {
  return headers.filter((_each, at) => headers[at - (at % 2)]?.toLowerCase() !== 'cookie');
}
