// For what `fetch` will not do: a foreign Host, a body that lies, a client that stops reading.
import { once } from 'node:events';
import { type IncomingMessage, type RequestOptions, request } from 'node:http';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { defer } from './cleanup.js';

/** A request on a connection of its own. The response's body is left unread. */
export async function rawRequest(
  url: string,
  options: RequestOptions = {},
  body?: string | Uint8Array,
): Promise<IncomingMessage> {
  const outgoing = request(url, { agent: false, ...options });
  defer(() => outgoing.destroy());
  // A server that refuses a body may hang up while it is still being sent.
  outgoing.on('error', () => {});
  const [response] = await once(outgoing.end(body), 'response');
  return response;
}

/** Writes `bytes` as they are, and returns all that the server sends until it closes. */
export function exchange(url: string, bytes: string): Promise<string> {
  const socket = connect(Number(new URL(url).port), '127.0.0.1');
  defer(() => socket.destroy());
  socket.write(bytes);
  return text(socket);
}
