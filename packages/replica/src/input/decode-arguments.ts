import type { Query } from '@troupe/protocol/call/query';
import { decodeValue } from '@troupe/protocol/codec/codec';
import type { Schema, SchemaResult } from '@troupe/sdk/schema';
import { decompress } from '@troupe/shared/bytes/decompress';
import type { Holder } from '@troupe/shared/bytes/memory-pool';
import { attachedValue } from './attached-value.js';
import { decodeBody } from './decode-body.js';
import { Form, queryStringOf } from './form.js';
import { invalidInput, summarize } from './invalid-input.js';
import { validateForm } from './validate-form.js';

/** A method's validated arguments. It is a promise only where some step has to wait. */
export function decodeArguments(
  query: Query,
  schema: Schema | undefined,
  holder: Holder,
): unknown[] | Promise<unknown[]> {
  const { origin, body, contentType, contentEncoding } = query;
  if (origin === 'handle' || (origin === 'rpc' && contentType === undefined)) {
    const args = decodeValue(body) as unknown[];
    return schema ? accept(query, schema['~standard'].validate(args[0])) : args;
  }
  if (!contentEncoding) return fromBody(query, body, schema);
  const maxBytes = query.maxBodyBytes ?? Number.POSITIVE_INFINITY;
  return decompress(body, contentEncoding, maxBytes, holder).then((raw) =>
    fromBody(query, raw, schema),
  );
}

function fromBody(
  query: Query,
  body: Uint8Array,
  schema: Schema | undefined,
): unknown[] | Promise<unknown[]> {
  const input =
    body.length === 0 && query.method === 'call' && query.origin === 'http'
      ? queryStringOf(query.url ?? '')
      : decodeBody(body, query.contentType ?? '', schema);
  if (input instanceof Promise) return input.then((form) => fromInput(query, form, schema));
  return fromInput(query, input, schema);
}

function fromInput(
  query: Query,
  input: unknown,
  schema: Schema | undefined,
): unknown[] | Promise<unknown[]> {
  if (input instanceof Form) {
    const attached = attachedValue(input);
    if (attached) return attached.then((value) => fromInput(query, value, schema));
    return schema ? accept(query, validateForm(input, schema)) : [input.toObject()];
  }
  if (schema) return accept(query, schema['~standard'].validate(input));
  return input === undefined ? [] : [input];
}

function accept(
  query: Query,
  result: SchemaResult<unknown> | Promise<SchemaResult<unknown>>,
): unknown[] | Promise<unknown[]> {
  if (result instanceof Promise) return result.then((settled) => accept(query, settled));
  if (!result.issues) return [result.value];
  if (query.origin !== 'handle') throw invalidInput(result.issues);
  // The client did nothing wrong, so this must not reach it as a 400.
  throw new Error(`A handle passed invalid input to ${query.method}. ${summarize(result.issues)}`);
}
