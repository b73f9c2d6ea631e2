import { stringifyJson } from '@troupe/protocol/codec/json';
import type { ServeError } from '@troupe/shared/errors/serve-error';

/** Gives the JSON body of an error response. */
export type ErrorFormat = (error: ServeError, requestId: string) => string;

export const troupeErrorFormat: ErrorFormat = ({ code, message, details }, requestId) => {
  try {
    return stringifyJson({ error: { code, message, requestId, details } });
  } catch {
    // Details that JSON cannot hold, such as a file, must not cost the client its status.
    return stringifyJson({ error: { code, message, requestId } });
  }
};
