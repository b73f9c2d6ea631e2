import type { ServeError } from '@troupe/shared/errors/serve-error';
import type { Exchange } from './exchange.js';

const QUOTED_CHARACTERS = 200;

interface ErrorBody {
  error?: { message?: unknown; code?: string; details?: unknown };
}

/** From Troupe's error body, or from whatever a gateway or a handler's own `Response` has sent. */
export function readError(sentStatus: number, body: string, exchange: Exchange): ServeError {
  const status = sentStatus >= 400 && sentStatus <= 599 ? sentStatus : 500;
  const json = parseOrNothing(body);
  const { message, code, details } = (json as ErrorBody | undefined)?.error ?? {};
  if (typeof message === 'string') return exchange.error(status, message, { code, details });
  const quoted = body.slice(0, QUOTED_CHARACTERS).replace(/\s+/g, ' ').trim();
  const summary = `The server answered ${sentStatus}${quoted ? `: ${quoted}` : '.'}`;
  return exchange.error(status, summary, { details: json });
}

function parseOrNothing(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
