import { MAX_KEY_BYTES } from '@troupe/protocol/call/query';
import type { Route } from '@troupe/protocol/control/routes';
import { ServeError } from '@troupe/shared/errors/serve-error';

export function overloaded({ deployment }: Route): ServeError {
  return new ServeError(503, `${deployment} has too many requests waiting. Try again shortly.`, {
    code: 'overloaded',
  });
}

export function unavailable({ deployment }: Route, reason: string): ServeError {
  return new ServeError(503, `${deployment} is unavailable: ${reason}.`);
}

export function timedOut({ deployment }: Route): ServeError {
  return new ServeError(504, `${deployment} did not answer in time.`);
}

const losses = new WeakSet<Error>();

export function replicaLost({ deployment }: Route): ServeError {
  const error = new ServeError(502, `A replica of ${deployment} was lost. The call may have run.`);
  losses.add(error);
  return error;
}

/** Tells it from a 502 that a handler threw, which has the same code. */
export function isReplicaLoss(error: Error): boolean {
  return losses.has(error);
}

export function cannotTakeStreams({ deployment }: Route): ServeError {
  const cause = `A replica of ${deployment} runs an earlier Troupe, which cannot take a stream.`;
  return new ServeError(501, `${cause} Upgrade its agent.`);
}

export function keyError(
  { deployment, keyed }: Pick<Route, 'deployment' | 'keyed'>,
  key = '',
): ServeError | undefined {
  if (keyed && key === '') {
    const how = 'Send the x-troupe-key header, or call handle.$with({ key }).';
    return new ServeError(400, `${deployment} needs a key. ${how}`);
  }
  if (key === '') return undefined;
  if (Buffer.byteLength(key) > MAX_KEY_BYTES) {
    return new ServeError(400, `The key is over ${MAX_KEY_BYTES} bytes.`);
  }
  return key.isWellFormed() ? undefined : new ServeError(400, 'The key is not valid Unicode.');
}
