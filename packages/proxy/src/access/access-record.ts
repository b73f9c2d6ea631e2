import type { ServeError } from '@troupe/shared/errors/serve-error';
import type { LogRecord } from '@troupe/shared/log/record';

/** A client chooses its path, and an application its error's message. */
const MAX_TEXT_LENGTH = 300;

/** How one request from outside ended, by any protocol. */
export interface Access {
  protocol: 'http' | 'websocket' | 'grpc';
  /** What was asked for: a verb and a path without its query string, or a gRPC method. */
  asked: string;
  /** As in the metrics: from the routing table, and empty if nothing matched. */
  application: string;
  route: string;
  /** As HTTP has it, whatever the protocol. */
  status: number;
  grpcStatus?: string;
  seconds: number;
}

/** An error without its stack, whose frames would keep alive the bodies that they worked on. */
export type Told = Pick<ServeError, 'status' | 'code' | 'message'>;

/** What the request's admission knows of it. */
export interface Handling {
  readonly requestId: string;
  readonly deployment: string | undefined;
  readonly replica: string | undefined;
  /** What the client was told. */
  readonly error: Told | undefined;
  /** A failure that came too late to be the response's status. */
  readonly cutBy: ServeError | undefined;
}

export function isFailure(status: number, { cutBy }: Handling): boolean {
  return status >= 500 || cutBy !== undefined;
}

export function accessRecord(access: Access, handling: Handling, proxy: string): LogRecord {
  const { status } = access;
  const { cutBy, error = cutBy } = handling;
  const failed = isFailure(status, handling);
  let message = `${clip(access.asked)} ${status}`;
  if (cutBy) message += `: The response was cut short: ${clip(cutBy.message)}`;
  else if (failed && error) message += `: ${clip(error.message)}`;
  const code = (cutBy ?? error)?.code;
  return {
    time: Date.now(),
    level: failed ? 'warn' : 'info',
    message,
    requestId: handling.requestId,
    application: access.application || undefined,
    deployment: handling.deployment,
    replica: handling.replica,
    proxy,
    protocol: access.protocol,
    route: access.route,
    status,
    grpcStatus: access.grpcStatus,
    code: code && clip(code),
    durationMs: Math.round(access.seconds * 1e5) / 100,
  } as LogRecord;
}

function clip(text: string): string {
  return text.length > MAX_TEXT_LENGTH ? `${text.slice(0, MAX_TEXT_LENGTH)}...` : text;
}
