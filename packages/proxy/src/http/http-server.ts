import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { listen } from '@troupe/shared/process/listen';
import type { Gateway } from '../gateway.js';
import { serveApplication } from './application-routes.js';
import { corsFor } from './cors.js';
import { Exchange } from './exchange.js';
import { serveOwnRoute } from './own-routes.js';

/** Longer than the 60 s after which load balancers drop idle connections, so they close first. */
const KEEP_ALIVE_MS = 90_000;
const DRAIN_CHECK_MS = 10;

export interface HttpSettings {
  host: string;
  port: number;
  corsOrigins: readonly string[];
}

export class HttpServer {
  readonly #server: Server;
  /** More than one only when a client pipelines, and then only the socket tells of its leaving. */
  readonly #exchanges = new Map<Socket, Exchange[]>();

  constructor(
    private readonly gateway: Gateway,
    private readonly settings: HttpSettings,
  ) {
    const receive = this.#receive.bind(this);
    this.#server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, receive)
      // So that an oversized upload is refused before it is sent.
      .on('checkContinue', receive)
      .on('connection', (socket: Socket) => this.#track(socket));
  }

  /** Resolves to the server's URL. */
  listen(): Promise<string> {
    return listen(this.#server, this.settings, '--port');
  }

  /**
   * The port stays open, failing health checks, until the requests now running have ended. Those that
   * came meanwhile are then finished too, so clients that never stop sending cannot hold us up.
   */
  async drain(): Promise<void> {
    const earlier = this.#running();
    while (earlier.some((exchange) => !exchange.closed)) await sleep(DRAIN_CHECK_MS);
    this.#server.close();
    while (this.#running().length > 0) await sleep(DRAIN_CHECK_MS);
  }

  close(): void {
    this.#server.close();
    this.#server.closeAllConnections();
  }

  #running(): Exchange[] {
    return [...this.#exchanges.values()].flat();
  }

  #track(socket: Socket): void {
    const running: Exchange[] = [];
    this.#exchanges.set(socket, running);
    socket.on('close', () => {
      this.#exchanges.delete(socket);
      for (const exchange of running.splice(0)) exchange.close();
    });
  }

  #receive(request: IncomingMessage, response: ServerResponse): void {
    const exchange = new Exchange(request, response, this.gateway);
    const running = this.#exchanges.get(request.socket);
    running?.push(exchange);
    response.on('finish', () => {
      // Responses on one connection finish in the order of their requests.
      running?.shift();
      exchange.close();
    });
    try {
      this.#route(exchange)?.catch((error: unknown) => exchange.fail(error));
    } catch (error) {
      exchange.fail(error);
    }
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
