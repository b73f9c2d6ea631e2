import { decodeUtf8 } from '@troupe/shared/bytes/text';
import { ServeError } from '@troupe/shared/errors/serve-error';

/** The headers that the proxy itself acts on. */
export interface KnownHeaders {
  'content-type'?: string;
  'content-length'?: string;
  'content-encoding'?: string;
  'transfer-encoding'?: string;
  accept?: string;
  origin?: string;
  traceparent?: string;
  tracestate?: string;
  'x-forwarded-for'?: string;
  'x-forwarded-host'?: string;
  'x-forwarded-proto'?: string;
  'x-request-id'?: string;
  'x-request-timeout-ms'?: string;
  'x-troupe-key'?: string;
  'x-troupe-key-bin'?: string;
  'x-troupe-release'?: string;
  'x-troupe-session'?: string;
}

/** The deployment's timeout, or the client's if that is shorter. */
export function timeoutOf(headers: KnownHeaders, deploymentTimeoutMs: number): number {
  const asked = headers['x-request-timeout-ms'];
  if (asked === undefined) return deploymentTimeoutMs;
  if (/^\d+(\.\d+)?$/.test(asked) && Number(asked) > 0) {
    return Math.min(Number(asked), deploymentTimeoutMs);
  }
  throw new ServeError(400, 'x-request-timeout-ms must be a number of milliseconds, above 0.');
}

/** Node.js reads headers as Latin-1. curl sends UTF-8, and browsers send Latin-1 itself. */
export function keyOf(headers: KnownHeaders): string | undefined {
  const key = headers['x-troupe-key'];
  if (key === undefined || !/[\x80-\xff]/.test(key)) return key;
  return decodeUtf8(Buffer.from(key, 'latin1')) ?? key;
}

export function traceOf({ traceparent, tracestate }: KnownHeaders): string | undefined {
  return traceparent && tracestate ? `${traceparent} ${tracestate}` : traceparent;
}
