import { attach, VALUE_PART } from '@troupe/protocol/call/attachments';
import { OWN_RESPONSE_HEADER } from '@troupe/protocol/call/typed-client';
import type { Exchange } from './exchange.js';
import { readError } from './read-error.js';
import { readStream } from './stream.js';

const NO_CONTENT = 204;

/** The handler's result from a response. Any status from 400 up is thrown. */
export async function readResult(response: Response, exchange: Exchange): Promise<unknown> {
  const { status, headers, body } = response;
  if (status >= 400) {
    // The status is the news. A body that breaks off must not take its place.
    const text = await exchange.wait(() => response.text().catch(() => ''));
    throw readError(status, text, exchange);
  }
  if (headers.has(OWN_RESPONSE_HEADER)) return response;
  if (status === NO_CONTENT) return undefined;

  const contentType = headers.get('content-type') ?? '';
  const type = contentType.replace(/;.*/, '').trim().toLowerCase();
  if (type === 'text/event-stream' && body) return readStream(body, exchange);
  const bytes = new Uint8Array(await exchange.wait(() => response.arrayBuffer()));
  try {
    if (!response.ok) throw new TypeError(`It has the status ${status}`);
    return await decode(bytes, type, contentType);
  } catch (cause) {
    throw exchange.unexpectedAnswer((cause as Error).message, cause);
  }
}

async function decode(bytes: Uint8Array, type: string, contentType: string): Promise<unknown> {
  switch (type) {
    case 'application/json':
      return JSON.parse(new TextDecoder().decode(bytes));
    case 'text/plain':
      return new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes);
    case 'application/octet-stream':
      return bytes;
    case 'multipart/form-data': {
      const form = await new Response(bytes, {
        headers: { 'content-type': contentType },
      }).formData();
      const json = form.get(VALUE_PART);
      if (typeof json !== 'string') throw new TypeError(`Its form has no part "${VALUE_PART}"`);
      return attach(JSON.parse(json), form);
    }
    default:
      // Most often a web server's page for every unknown path, or a gateway's sign-in page.
      throw new TypeError(`Its type is "${type}". Check the URL`);
  }
}
