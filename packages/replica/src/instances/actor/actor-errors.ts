// What callers are told. The store's own message names its address, so that goes only to the log.
import { MAX_STATE_BYTES } from '@troupe/protocol/codec/actor-state';
import { ServeError } from '@troupe/shared/errors/serve-error';
import { StoreFull } from '@troupe/store/store';
import type { Verdict } from './commit-group.js';

/** The call failed because the store did for a moment, and not for anything that it did itself. */
export class StoreTrouble extends ServeError {}

export function storeFailed(deployment: string, cause: unknown): ServeError {
  const message =
    cause instanceof StoreFull
      ? `The store that holds the state of ${deployment} is full. Nothing was changed.`
      : `${deployment} cannot reach the store that holds its state. Nothing was changed.`;
  return cause instanceof StoreFull ? new ServeError(503, message) : new StoreTrouble(503, message);
}

export function keyLost(deployment: string): ServeError {
  const message = `This replica of ${deployment} lost the key during the call. Nothing was changed.`;
  return new StoreTrouble(503, message);
}

function commitUnknown(deployment: string): ServeError {
  const message = `${deployment} lost its store while it was committing. The change may be saved.`;
  return new StoreTrouble(502, message);
}

/** For a call whose commit failed. One that `writes` nothing itself is always safe to retry. */
export function errorFor(deployment: string, verdict: Verdict, writes: boolean): ServeError {
  const { outcome, cause } = verdict;
  if (outcome === 'fenced') return keyLost(deployment);
  if (outcome === 'refused' && writes) return cause as ServeError;
  return outcome === 'unknown' && writes
    ? commitUnknown(deployment)
    : storeFailed(deployment, cause);
}

export function stateTooLarge(deployment: string, bytes: number): ServeError {
  const message =
    `The state of this ${deployment} would be ${bytes} bytes, and the limit is 1 MiB ` +
    `(${MAX_STATE_BYTES}). Nothing was changed. Keep less in it, or spread it over more keys.`;
  return new ServeError(413, message);
}
