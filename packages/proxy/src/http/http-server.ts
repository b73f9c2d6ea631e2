import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { ServeError } from '@troupe/shared/errors/serve-error';
import { listen } from '@troupe/shared/process/listen';
import type { Gateway } from '../gateway.js';
import { MAX_CONNECTIONS } from '../limits/client-limits.js';
import { startSweeping } from '../limits/sweeper.js';
import type { OpenSockets } from '../websocket/open-sockets.js';
import { socketRouteOf } from '../websocket/socket-route.js';
import { serveApplication } from './application-routes.js';
import { corsFor } from './cors.js';
import type { Exchange } from './exchange.js';
import { HttpConnection } from './http-connection.js';
import { serveOwnRoute } from './own-routes.js';
import { responseBeforeUpgrade, upgradingOnly } from './upgrade.js';

/** Longer than the 60 s after which load balancers drop idle connections, so they close first. */
const KEEP_ALIVE_MS = 90_000;
/** Node's limit on a whole request would cut a streamed upload, so the sweep times bodies. */
const TIMEOUTS = { keepAliveTimeout: KEEP_ALIVE_MS, headersTimeout: 60_000, requestTimeout: 0 };
const DRAIN_CHECK_MS = 10;
const TOO_MANY_CONNECTIONS =
  'HTTP/1.1 503 Too Many Connections\r\nretry-after: 1\r\nconnection: close\r\ncontent-length: 0\r\n\r\n';

export interface HttpSettings {
  host: string;
  port: number;
  corsOrigins: readonly string[];
  maxWebsockets: number;
}

export class HttpServer {
  readonly #server: Server;
  readonly #connections = new Map<Socket, HttpConnection>();
  readonly #sweeper: NodeJS.Timeout;
  /** At least as many as the requests that wait behind another on their connection. */
  #pipelined = 0;
  /** Loaded for the first WebSocket. */
  #sockets: OpenSockets | undefined;
  #isDraining = false;

  constructor(
    private readonly gateway: Gateway,
    private readonly settings: HttpSettings,
  ) {
    const receive = this.#receive.bind(this);
    // Only at the head of its connection, since the socket must not be taken from another response.
    const IncomingMessage = upgradingOnly(
      (request) =>
        this.#connections.get(request.socket)?.exchanges.length === 0 &&
        socketRouteOf(request, gateway) !== undefined,
    );
    this.#server = createServer({ ...TIMEOUTS, IncomingMessage }, receive)
      // So that an oversized upload is refused before it is sent.
      .on('checkContinue', receive)
      .on('upgrade', (request, _socket, head) => this.#upgrade(request, head))
      .on('connection', (socket: Socket) => this.#accept(socket));
    this.#sweeper = startSweeping(gateway.limits, (elapsedMs) => this.#sweep(elapsedMs));
  }

  /** Resolves to the server's URL. */
  listen(): Promise<string> {
    return listen(this.#server, this.settings, '--port');
  }

  /**
   * The port stays open, failing health checks, until the requests now running have ended. It then
   * closes, so that clients which keep sending cannot hold up the exit, and later requests finish.
   */
  async drain(): Promise<void> {
    this.#isDraining = true;
    this.#sockets?.drain();
    const earlier = this.#running();
    while (earlier.some((exchange) => !exchange.admission.closed)) await sleep(DRAIN_CHECK_MS);
    this.#server.close();
    while (this.#running().length > 0 || this.#sockets?.size) await sleep(DRAIN_CHECK_MS);
  }

  close(): void {
    clearInterval(this.#sweeper);
    const stopped = new ServeError(503, 'The proxy stopped (--drain-timeout-ms).');
    for (const connection of this.#connections.values()) connection.close(stopped);
    this.#sockets?.close();
    this.#server.close();
    this.#server.closeAllConnections();
  }

  #running(): Exchange[] {
    return [...this.#connections.values()].flatMap(({ exchanges }) => exchanges);
  }

  #accept(socket: Socket): void {
    if (this.#connections.size >= MAX_CONNECTIONS) {
      socket.write(TOO_MANY_CONNECTIONS);
      socket.destroySoon();
      return;
    }
    this.#connections.set(socket, new HttpConnection(socket, this.gateway));
    socket.on('close', () => this.#connections.delete(socket));
  }

  #sweep(elapsedMs: number): void {
    this.#sockets?.sweep(elapsedMs);
    this.#pipelined = 0;
    for (const connection of this.#connections.values()) {
      connection.sweep(elapsedMs);
      this.#pipelined += Math.max(0, connection.exchanges.length - 1);
    }
  }

  #receive(request: IncomingMessage, response: ServerResponse): void {
    const connection = this.#connections.get(request.socket);
    // The parser goes on through what it has read from a socket that we have just closed.
    if (!connection || request.socket.destroyed) return;
    if (connection.exchanges.length > 0 && !this.#hasRoomToPipeline()) {
      connection.cut(
        new ServeError(503, 'Too many requests are pipelined.', { code: 'overloaded' }),
      );
      return;
    }
    const exchange = connection.begin(request, response);
    try {
      this.#route(exchange)?.catch((error: unknown) => exchange.fail(error));
    } catch (error) {
      exchange.fail(error);
    }
  }

  #upgrade(request: IncomingMessage, head: Buffer): void {
    const { socket } = request;
    const connection = this.#connections.get(socket);
    const route = socketRouteOf(request, this.gateway);
    if (!connection || !route) return void socket.destroy();
    if (head.length > 0) socket.unshift(head);
    const exchange = connection.begin(request, responseBeforeUpgrade(request, socket));
    import('../websocket/open-sockets.js')
      .then(({ OpenSockets }) => {
        if (!this.#sockets) {
          this.#sockets = new OpenSockets(this.settings);
          if (this.#isDraining) this.#sockets.drain();
        }
        if (exchange.admission.closed) return;
        this.#sockets.serve(exchange, route, () => {
          connection.upgraded();
          this.#connections.delete(socket);
        });
      })
      .catch((error: unknown) => exchange.fail(error));
  }

  #hasRoomToPipeline(): boolean {
    if (this.#pipelined >= MAX_CONNECTIONS) this.#sweep(0);
    return this.#pipelined++ < MAX_CONNECTIONS;
  }

  #route(exchange: Exchange): Promise<void> | undefined {
    const { gateway, settings } = this;
    const { path } = exchange;
    if (settings.corsOrigins.length > 0) {
      const { headers, preflight } = corsFor(exchange.request, settings.corsOrigins);
      exchange.corsHeaders = headers;
      if (preflight) return void exchange.respond(204, [], '');
    }
    if (path.startsWith('/-/')) return serveOwnRoute(exchange);
    if (isUnderV2(path) && !gateway.ingresses.some(({ rootPath }) => isUnderV2(rootPath))) {
      return import('../open-inference/open-inference.js').then((protocol) =>
        protocol.serveOpenInference(exchange),
      );
    }
    const ingress = gateway.match(path);
    if (ingress) return void serveApplication(exchange, ingress);
    exchange.attribute('', '');
    throw gateway.notFound('No application serves this path. /-/routes lists their prefixes.');
  }
}

function isUnderV2(path: string): boolean {
  return path === '/v2' || path.startsWith('/v2/');
}
