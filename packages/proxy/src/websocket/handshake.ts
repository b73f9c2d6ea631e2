import type { Socket } from 'node:net';
import { ServeError } from '@troupe/shared/errors/serve-error';
import { type ServerOptions, type WebSocket, WebSocketServer } from 'ws';
import type { Exchange } from '../http/exchange.js';

/** For the client's answer to our close frame. */
const CLOSE_TIMEOUT_MS = 5000;
const MAX_PAYLOAD_BYTES = 2 ** 31 - 1;
/** A read costs about this much beside its bytes, so their number needs a limit too. */
const READ_COST_BYTES = 256;
const MIN_READS = 4096;
const SUBPROTOCOL = 'sec-websocket-protocol';
const NO_BYTES = Buffer.alloc(0);

/** A valid request for a WebSocket, which has not been answered yet. */
export interface Handshake {
  origin: string | undefined;
  /** Sends the 101 with the application's headers. Gives nothing if the client has left. */
  complete(): WebSocket | undefined;
}

/** Throws a 400 if the request is malformed. */
export function beginHandshake(
  exchange: Exchange,
  socket: Socket,
  maxItemBytes: number,
): Handshake {
  let handshake: Handshake | undefined;
  let flaw: Error | undefined;
  let opened: WebSocket | undefined;
  let headers: [name: string, value: string][] = [];

  // `ws` takes its limits for each server, which with `noServer` is only an object of options.
  const server = new WebSocketServer({
    noServer: true,
    clientTracking: false,
    maxPayload: Math.min(maxItemBytes, MAX_PAYLOAD_BYTES),
    maxBufferedChunks: Math.max(MIN_READS, maxItemBytes / READ_COST_BYTES),
    // Its own way of answering pings drops the socket when many arrive at once.
    autoPong: false,
    closeTimeout: CLOSE_TIMEOUT_MS,
    // A browser fails a socket for which it offered subprotocols and none was chosen.
    handleProtocols: ([first = '']) => headers.find(([name]) => name === SUBPROTOCOL)?.[1] ?? first,
    verifyClient({ origin }, accept) {
      const complete = (): WebSocket | undefined => {
        headers = pairsOf(exchange.withAddedHeaders([]));
        // `ws` writes the head as a string, and headers are Latin-1.
        socket.setDefaultEncoding('latin1');
        accept(true);
        return opened;
      };
      handshake = { origin, complete };
    },
  } satisfies ServerOptions & Record<string, unknown> as ServerOptions);
  server.on('headers', (lines) => {
    for (const [name, value] of headers) {
      if (!/^(sec-websocket-|content-length$)/.test(name)) lines.push(`${name}: ${value}`);
    }
  });
  server.on('wsClientError', (error) => {
    flaw = error;
  });
  server.handleUpgrade(exchange.request, socket, NO_BYTES, (ws) => {
    opened = ws;
  });
  if (handshake) return handshake;
  throw new ServeError(400, `This is no valid request for a WebSocket. ${flaw?.message}.`);
}

function pairsOf(flat: readonly string[]): [string, string][] {
  return flat.flatMap((name, at) => (at % 2 === 0 ? [[name, flat[at + 1] ?? '']] : []));
}
