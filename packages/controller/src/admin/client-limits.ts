// What clients of the admin port can hold, and for how long.
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { ServeError } from '@troupe/shared/errors/serve-error';

export const CLIENT_LIMITS = {
  connections: 512,
  /** Requests on one connection that have not been answered yet. */
  pipelinedRequests: 8,
  bodyBytes: 16 << 20,
  /** The bodies and responses of all clients together. */
  heldBytes: 64 << 20,
  /** A body or response up to this size is not counted, so that small requests always go on. */
  freeBytes: 64 << 10,
  headersTimeoutMs: 10_000,
  /** For a whole request to arrive, and again for its whole response to be taken. */
  transferTimeoutMs: 60_000,
};

export type ClientLimits = typeof CLIENT_LIMITS;

/** One request, whose bytes count against the port's budget until its response has gone. */
export interface Exchange {
  request: IncomingMessage;
  readBody(): Promise<Uint8Array>;
  /** Throws a 503, with nothing sent, if there is no room to hold `body`. */
  send(status: number, headers: Record<string, string>, body: Uint8Array): void;
}

/** A server that calls `serve` for one request at a time on each connection. */
export function createLimitedServer(
  serve: (exchange: Exchange) => void,
  limits: ClientLimits = CLIENT_LIMITS,
): Server {
  let heldBytes = 0;

  function begin(request: IncomingMessage, response: ServerResponse): void {
    let ownBytes = 0;
    let deadline: NodeJS.Timeout | undefined;
    response.once('close', () => {
      heldBytes -= ownBytes;
      clearTimeout(deadline);
    });
    /** Makes `bytes` the most that this exchange holds. */
    function hold(bytes: number): void {
      if (bytes <= Math.max(limits.freeBytes, ownBytes) || response.closed) return;
      // A lone response may pass the budget: a very large cluster must still be scraped.
      if (heldBytes > ownBytes && heldBytes - ownBytes + bytes > limits.heldBytes) {
        throw new ServeError(503, 'The admin API is busy with other large requests. Try again.');
      }
      heldBytes += bytes - ownBytes;
      ownBytes = bytes;
    }
    serve({
      request,
      async readBody() {
        const chunks: Buffer[] = [];
        let size = 0;
        for await (const chunk of request.iterator({ destroyOnReturn: false })) {
          size += chunk.length;
          if (size > limits.bodyBytes) {
            throw new ServeError(413, `The limit is ${limits.bodyBytes} bytes.`);
          }
          hold(size);
          chunks.push(chunk);
        }
        return Buffer.concat(chunks);
      },
      send(status, headers, body) {
        if (response.closed) return;
        hold(body.length);
        deadline = setTimeout(() => response.destroy(), limits.transferTimeoutMs);
        // Keeping the connection would mean reading the rest of a body that was refused.
        const closing = status >= 400 && !request.complete && { connection: 'close' };
        response.writeHead(status, { ...headers, ...closing, 'content-length': body.length });
        response.end(body);
      },
    });
  }

  const unanswered = new WeakMap<Socket, (() => void)[]>();
  const timeouts = {
    headersTimeout: limits.headersTimeoutMs,
    requestTimeout: limits.transferTimeoutMs,
    connectionsCheckingInterval: limits.headersTimeoutMs / 10,
  };
  const server = createServer(timeouts, (request, response) => {
    const { socket } = request;
    const queue = unanswered.get(socket) ?? [];
    unanswered.set(socket, queue);
    if (queue.length >= limits.pipelinedRequests) return void socket.destroy();
    response.once('close', () => {
      queue.shift();
      if (socket.writable) queue[0]?.();
    });
    if (queue.push(() => begin(request, response)) === 1) begin(request, response);
  });
  server.maxConnections = limits.connections;
  return server;
}
