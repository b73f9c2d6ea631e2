// Frameworks swap the prototypes of `req` and `res` and patch their methods, which imitations do not
// survive. So the app gets the real ones: Node.js's own client and server talk through memory.
import { AsyncResource } from 'node:async_hooks';
import { once } from 'node:events';
import {
  type ClientRequest,
  createServer,
  request as httpRequest,
  type IncomingMessage,
  type ServerResponse,
} from 'node:http';
import type { Socket } from 'node:net';
import { withoutHopByHop } from '@troupe/protocol/call/hop-by-hop';
import { currentScope } from '../scope.js';
import { MemorySocket } from './memory-socket.js';
import { toResponse } from './to-response.js';

export type Listener = (request: IncomingMessage, response: ServerResponse) => unknown;

const MAX_HEAD_BYTES = 256 * 1024;

/** Serves one request, on a connection of its own, so every event of it has the call's context. */
export async function exchange(request: Request, listener: Listener): Promise<Response> {
  const { signal } = request;
  const body = request.body ? new Uint8Array(await request.arrayBuffer()) : undefined;
  signal.throwIfAborted();

  const [ours, theirs] = MemorySocket.pair();
  theirs.remoteAddress = currentScope()?.context.client?.address;
  theirs.encrypted = request.url.startsWith('https:');
  const hangUp = AsyncResource.bind(() => void theirs.destroy());
  signal.addEventListener('abort', hangUp);
  theirs.once('close', () => {
    signal.removeEventListener('abort', hangUp);
    // After any write that is still on its way.
    process.nextTick(() => ours.push(null));
  });

  let thrown: unknown;
  const server = createServer({ maxHeaderSize: MAX_HEAD_BYTES }, async (incoming, outgoing) => {
    if (incoming.method === 'HEAD') stopAtFirstWrite(outgoing);
    try {
      await listener(incoming, outgoing);
    } catch (error) {
      // With nobody left to tell, it is an unhandled rejection, which the replica logs.
      if (outgoing.writableEnded || theirs.destroyed) throw error;
      thrown = error;
      hangUp();
    }
  });
  server.emit('connection', theirs);

  const explain = (cause: unknown): unknown =>
    thrown ?? signal.reason ?? new Error('The mounted app did not finish its response.', { cause });
  try {
    const [message] = await once(send(request, body, ours), 'response');
    return toResponse(message, request.method, { hangUp, explain });
  } catch (error) {
    hangUp();
    throw explain(error);
  }
}

function send(request: Request, body: Uint8Array | undefined, socket: MemorySocket): ClientRequest {
  const { host, pathname, search } = new URL(request.url);
  const headers = Object.fromEntries(withoutHopByHop([...request.headers]));
  headers.host = host;
  if (body || 'content-length' in headers) headers['content-length'] = `${body?.length ?? 0}`;
  const options = {
    method: request.method,
    path: pathname + search,
    headers,
    maxHeaderSize: MAX_HEAD_BYTES,
    createConnection: () => socket as unknown as Socket,
  };
  // An error after the head has come reaches the response's body as well.
  return httpRequest(options)
    .on('error', () => {})
    .end(body);
}

/** For HEAD, Node.js drops each write and holds the head back: an endless stream would spin. */
function stopAtFirstWrite(response: ServerResponse): void {
  const { write } = response;
  response.write = (...args: unknown[]): boolean => {
    Reflect.apply(write, response, args);
    response.flushHeaders();
    return false;
  };
}
