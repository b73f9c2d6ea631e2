import { setImmediate as nextTurn } from 'node:timers/promises';
import { EMPTY_BODY, type ReplyHead } from '@troupe/protocol/call/query';
import type { Invocation } from '../calls/invocation.js';
import { prefixLocation } from '../input/mounted-fetch.js';
import { copyOf } from './http-value.js';
import type { ChunkSource, Reply } from './reply.js';

/** These describe one connection, or are the proxy's to set. */
const NOT_FORWARDED = new Set(['connection', 'keep-alive', 'transfer-encoding', 'x-request-id']);

/** A body that is already whole goes as one message, with its length. Any other is streamed. */
export async function responseReply(
  response: Response,
  invocation: Invocation,
  mounted: boolean,
): Promise<Reply> {
  const { origin, verb } = invocation.query;
  const headOf = (keepLength: boolean): ReplyHead => ({
    kind: 'response',
    status: response.status,
    headers: headersOf(response, keepLength || origin !== 'http', mounted ? invocation : undefined),
  });
  if (response.type === 'error') throw new TypeError('Response.error() cannot be sent.');
  if (!response.body || verb === 'HEAD') {
    await response.body?.cancel();
    return { head: headOf(verb === 'HEAD'), body: EMPTY_BODY };
  }

  const reader = response.body.getReader();
  const read = async (): Promise<Uint8Array | undefined> => {
    const { done, value } = await reader.read();
    if (done) return undefined;
    if (value instanceof Uint8Array) return copyOf(value);
    if (typeof value === 'string') return Buffer.from(value);
    throw new TypeError("A Response's stream must give bytes or strings.");
  };
  const [first, second] = [read(), read()];
  // A failure of the second is reported when the stream gets that far.
  const rest = second.catch(() => EMPTY_BODY);
  const early = await Promise.race([Promise.all([first, rest]), nextTurn()]);
  if (early && early[1] === undefined) return { head: headOf(false), body: early[0] ?? EMPTY_BODY };

  const readAhead = [first, second];
  const body: ChunkSource = {
    next: () => readAhead.shift() ?? read(),
    stop: () => reader.cancel(),
  };
  return { head: headOf(true), body };
}

function headersOf(response: Response, keepLength: boolean, mount?: Invocation): string[] {
  // What `fetch()` returns has been decompressed, and still bears the headers of before.
  const decoded = response.type !== 'default' && response.headers.has('content-encoding');
  const redirects = response.status >= 300 && response.status < 400;
  const headers: string[] = [];
  for (const [name, value] of response.headers) {
    if (NOT_FORWARDED.has(name) || (decoded && name === 'content-encoding')) continue;
    if (name === 'content-length' && (decoded || !keepLength)) continue;
    const moves = mount?.rootPath && redirects && name === 'location';
    headers.push(name, moves ? prefixLocation(value, mount) : value);
  }
  return headers;
}
