import { Metadata, type StatusObject, status } from '@grpc/grpc-js';
import { stringifyJson } from '@troupe/protocol/codec/json';
import type { ServeError } from '@troupe/shared/errors/serve-error';
import type { Told } from '../access/access-record.js';

const CODE_BY_HTTP_STATUS: Readonly<Record<number, status>> = {
  400: status.INVALID_ARGUMENT,
  401: status.UNAUTHENTICATED,
  403: status.PERMISSION_DENIED,
  404: status.NOT_FOUND,
  413: status.RESOURCE_EXHAUSTED,
  422: status.FAILED_PRECONDITION,
  429: status.UNAVAILABLE,
  500: status.INTERNAL,
  502: status.UNAVAILABLE,
  503: status.UNAVAILABLE,
  504: status.DEADLINE_EXCEEDED,
};

/** The proxy's own errors, for which gRPC has a closer status than their HTTP one. */
const OWN_CODES: ReadonlyMap<string, status> = new Map([
  ['send_timeout', status.DEADLINE_EXCEEDED],
  ['receive_timeout', status.DEADLINE_EXCEEDED],
  ['grpc_unimplemented', status.UNIMPLEMENTED],
]);

/** Clients drop a call whose trailers pass 8 KiB, and its status with it. Escaping triples a byte. */
const MAX_MESSAGE_BYTES = 1500;
const MAX_DETAILS_BYTES = 2000;

export function toStatus(error: ServeError): StatusObject {
  const metadata = new Metadata();
  if (/^[ -~]{1,128}$/.test(error.code)) metadata.set('x-troupe-error-code', error.code);
  const details = Buffer.from(detailsOf(error));
  if (details.length > 0 && details.length <= MAX_DETAILS_BYTES) {
    metadata.set('x-troupe-error-details-bin', details);
  }
  const message = Buffer.from(error.message);
  const cut = message.length > MAX_MESSAGE_BYTES ? '...' : '';
  return {
    code: codeOf(error),
    details: message.toString('utf8', 0, MAX_MESSAGE_BYTES) + cut,
    metadata,
  };
}

/** The status that the same outcome has over HTTP. gRPC itself ends some calls, with no `error`. */
export function toHttpStatus(code: status, error: Told | undefined): number {
  if (code === status.OK) return 200;
  if (error && codeOf(error) === code) return error.status;
  if (code === status.CANCELLED) return 499;
  return code === status.DEADLINE_EXCEEDED ? 504 : 500;
}

function codeOf(error: Told): status {
  return OWN_CODES.get(error.code) ?? CODE_BY_HTTP_STATUS[error.status] ?? status.UNKNOWN;
}

function detailsOf({ details }: ServeError): string {
  try {
    return details === undefined ? '' : stringifyJson(details);
  } catch {
    // Details that JSON cannot hold, such as a file, must not cost the client its status.
    return '';
  }
}
