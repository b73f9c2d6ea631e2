import { STREAM_CODES } from '@troupe/protocol/call/input-stream';
import { isReplicaLoss } from '@troupe/router/route-errors';
import { ServeError } from '@troupe/shared/errors/serve-error';

export const CLOSE = {
  normal: 1000,
  goingAway: 1001,
  /** These two are never sent: they stand for a close frame with no code, and for none at all. */
  noCode: 1005,
  noFrame: 1006,
  invalid: 1007,
  tooLarge: 1009,
  failed: 1011,
  restarting: 1012,
} as const;

const FIRST_APPLICATION_CODE = 4000;
const MAX_REASON_BYTES = 123;

const BY_ERROR_CODE = new Map<string, number>([
  [STREAM_CODES.invalidItem, CLOSE.invalid],
  [STREAM_CODES.largeItem, CLOSE.tooLarge],
  [STREAM_CODES.drained, CLOSE.restarting],
]);

export function closeCodeOf(thrown: unknown): number {
  if (!(thrown instanceof ServeError) || isReplicaLoss(thrown)) return CLOSE.failed;
  return BY_ERROR_CODE.get(thrown.code) ?? FIRST_APPLICATION_CODE + thrown.status;
}

/** As much of the message as a close frame holds, in whole characters. */
export function reasonOf({ message }: ServeError): Buffer {
  const reason = Buffer.alloc(MAX_REASON_BYTES);
  return reason.subarray(0, reason.write(message));
}

/** What the handler's input throws when the client closes with `code`, unless that is a clean end. */
export function errorOfClose(code: number): ServeError | undefined {
  if (code === CLOSE.normal || code === CLOSE.goingAway || code === CLOSE.noCode) return undefined;
  return new ServeError(499, `The client closed the socket with the code ${code}.`);
}

/** The same for an error of `ws`, which has by then closed the socket with the matching code. */
export function errorOfFrame(error: Error & { code?: string }, maxItemBytes: number): ServeError {
  if (error.code === 'WS_ERR_UNSUPPORTED_MESSAGE_LENGTH') return tooLarge(maxItemBytes);
  return new ServeError(400, `${error.message}.`, { code: STREAM_CODES.invalidItem });
}

export function tooLarge(maxItemBytes: number): ServeError {
  const message = `A message is over the limit of ${maxItemBytes} bytes (maxItemBytes).`;
  return new ServeError(413, message, { code: STREAM_CODES.largeItem });
}
