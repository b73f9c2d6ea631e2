import type { Schema, SchemaResult } from '@troupe/sdk/schema';
import { summarize } from '../input/invalid-input.js';

/** Gives the value as the schema leaves it. A failure is the handler's bug, so a plain error. */
export function validateOutput(schema: Schema, value: unknown): unknown | Promise<unknown> {
  const result = schema['~standard'].validate(value);
  return result instanceof Promise ? result.then(accept) : accept(result);
}

function accept(result: SchemaResult<unknown>): unknown {
  if (!result.issues) return result.value;
  throw new Error(`The result does not match the output schema. ${summarize(result.issues)}`);
}
