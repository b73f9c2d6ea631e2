import type { OutgoingHttpHeaders } from 'node:http';

export interface HttpRequest {
  method: string;
  headers: OutgoingHttpHeaders;
  body: Uint8Array;
  signal: AbortSignal;
}

export interface HttpAnswer {
  status: number;
  body: Uint8Array;
}

/** Loading `fetch` and compiling its WebAssembly would cost more than all the rest of a command. */
export async function httpRequest(
  url: URL,
  { body, ...options }: HttpRequest,
): Promise<HttpAnswer> {
  const { request } = await (url.protocol === 'https:'
    ? import('node:https')
    : import('node:http'));
  return new Promise((resolve, reject) => {
    const outgoing = request(url, options, (response) => {
      response
        .toArray()
        .then((chunks) =>
          resolve({ status: response.statusCode ?? 0, body: Buffer.concat(chunks) }),
        )
        .catch(reject);
    });
    if (body.length > 0) outgoing.setHeader('content-length', body.length);
    outgoing.on('error', reject).end(body);
  });
}
