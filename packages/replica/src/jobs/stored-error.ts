import type { WireError } from '@troupe/protocol/call/wire-error';
import { decodeValue, encodeValue } from '@troupe/protocol/codec/codec';
import { stringifyJson } from '@troupe/protocol/codec/json';
import type { Redactor } from '@troupe/shared/log/redactor';
import type { Failure } from '@troupe/store/jobs/job-moves';

const MAX_TEXT_LENGTH = 4000;
const MAX_DETAILS_LENGTH = 64 * 1024;

/** An attempt's error as the store keeps it: bounded, and with no secret in it. */
export function toFailure(encodedError: Uint8Array, redactor: Redactor): Failure {
  const wire = decodeValue(encodedError) as WireError;
  const clean = (text = ''): string => redactor.text(text).slice(0, MAX_TEXT_LENGTH);
  if (wire.public) {
    wire.message = clean(wire.message);
    if (typeof wire.code === 'string') wire.code = clean(wire.code);
    wire.details = redactor.value(asJson(wire.details));
  } else {
    const { name, message, stack } = wire.cause;
    const { code } = wire.cause as { code?: unknown };
    const fields = { name: clean(name), stack: clean(stack) };
    wire.cause = Object.assign(new Error(clean(message)), fields);
    if (code !== undefined)
      Object.assign(wire.cause, { code: typeof code === 'string' ? clean(code) : code });
  }
  return { error: encodeValue(wire) as Uint8Array, isFinal: wire.public && wire.status < 500 };
}

function asJson(details: unknown): unknown {
  try {
    const text = stringifyJson(details);
    return details === undefined || text.length > MAX_DETAILS_LENGTH ? undefined : JSON.parse(text);
  } catch {
    return undefined;
  }
}
