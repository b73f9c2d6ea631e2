import type { ReplyHead } from '@troupe/protocol/call/query';
import { isTypedClient } from '@troupe/protocol/call/typed-client';
import { encodeValue } from '@troupe/protocol/codec/codec';
import { isStream } from '@troupe/shared/async/streams';
import type { Invocation } from '../calls/invocation.js';
import type { ResolvedMethod } from '../calls/methods.js';
import { inputShape } from '../input/input-shape.js';
import { httpValueReply } from './http-value.js';
import { messageReply } from './messages.js';
import type { Reply } from './reply.js';
import { responseReply } from './response-reply.js';
import { streamReply } from './stream-reply.js';
import { markOwnResponse } from './typed-client-reply.js';
import { withColumnTypes } from './typed-rows.js';
import { validateOutput } from './validate-output.js';

const VALUE_HEAD: ReplyHead = { kind: 'value', status: 200, headers: [] };

/** Turns whatever a method returned into bytes, or into a live source of them. */
export function ensureSerializableResponse(
  result: unknown,
  method: ResolvedMethod | undefined,
  invocation: Invocation,
): Reply | Promise<Reply> {
  if (isResponse(result)) {
    const reply = responseReply(result, invocation, method?.mounted === true);
    // A Response that middleware gave in the method's place is read as the method's type says.
    const isOwn = method !== undefined && !method.mounted;
    return isOwn && isTypedClient(invocation.query.accept) ? reply.then(markOwnResponse) : reply;
  }
  // Under middleware the method's result has been checked already, and this one may be another.
  const unchecked = invocation.middleware ? undefined : method;
  if (unchecked?.mounted) throw notAResponse();
  const output = unchecked?.output;
  if (isStream(result)) return streamReply(result, output, invocation);
  if (!output) return valueReply(result, method, invocation);
  const valid = validateOutput(output, result);
  return valid instanceof Promise
    ? valid.then((value) => valueReply(value, method, invocation))
    : valueReply(valid, method, invocation);
}

export function notAResponse(): TypeError {
  return new TypeError('fetch() must return a Response.');
}

/** Goes by the tag, because `instanceof Response` would load all of fetch into every replica. */
export function isResponse(value: unknown): value is Response {
  return typeof value === 'object' && Reflect.get(value ?? {}, Symbol.toStringTag) === 'Response';
}

function valueReply(
  value: unknown,
  method: ResolvedMethod | undefined,
  { query, inputs }: Invocation,
): Reply | Promise<Reply> {
  if (inputs?.isOpenSocket) return messageReply(value);
  if (query.origin === 'http') return httpValueReply(value, query.accept);
  const body = encodeValue(
    query.origin === 'rpc' ? withColumnTypes(value, inputShape(method?.output)) : value,
  );
  return body instanceof Promise
    ? body.then((bytes) => ({ head: VALUE_HEAD, body: bytes }))
    : { head: VALUE_HEAD, body };
}
