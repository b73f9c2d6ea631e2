import { once } from 'node:events';
import { type ClientRequest, type IncomingMessage, request } from 'node:http';
import { Readable } from 'node:stream';
import { defer } from '../support/index.js';

export interface OpenUpload {
  body: ClientRequest;
  response: Promise<Response>;
}

/** A chunked POST whose body the test writes bit by bit, while it reads the response. */
export function openUpload(url: string, headers: Record<string, string> = {}): OpenUpload {
  const body = request(url, {
    method: 'POST',
    agent: false,
    headers: { connection: 'keep-alive', ...headers },
  });
  defer(() => body.destroy());
  body.on('error', () => {}).flushHeaders();
  const response = once(body, 'response').then(([incoming]) => {
    const { statusCode: status, headers: received } = incoming as IncomingMessage;
    const stream = Readable.toWeb(incoming) as ReadableStream;
    return new Response(stream, { status, headers: received as Record<string, string> });
  });
  response.catch(() => {});
  return { body, response };
}
