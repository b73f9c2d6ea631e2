import assert from 'node:assert/strict';
import { pathOf, type Schema } from '../src/schema.js';

/** The value that a schema gives. Fails the test if the schema refuses. */
export async function accepted(schema: Schema, input: unknown): Promise<any> {
  const result = await schema['~standard'].validate(input);
  assert.equal(result.issues, undefined, JSON.stringify(result.issues));
  return (result as { value: unknown }).value;
}

/** Each issue as a line of `path: message`. Fails the test if the schema accepts. */
export async function refused(schema: Schema, input: unknown): Promise<string> {
  const result = await schema['~standard'].validate(input);
  assert.ok(result.issues, 'The input was accepted');
  return result.issues.map((issue) => `${pathOf(issue).join('.')}: ${issue.message}`).join('\n');
}
