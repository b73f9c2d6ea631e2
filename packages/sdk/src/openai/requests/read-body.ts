import { decodeJsonText, parseJson } from '@troupe/protocol/codec/parse-json';
import { ServeError } from '@troupe/shared/errors/serve-error';
import { messageOf } from '@troupe/shared/errors/thrown';
import type * as z from 'zod';
import { badParameter, clip } from '../errors.js';

/** Throws a 400 that names the first parameter at fault. */
export async function readBody<Body>(request: Request, schema: z.ZodType<Body>): Promise<Body> {
  const result = schema.safeParse(parseObject(new Uint8Array(await request.arrayBuffer())));
  if (result.success) return result.data;
  const issue = result.error.issues[0] as z.core.$ZodIssue;
  const problem = `${issue.message.replace(/^Invalid input: e/, 'E').replace(/\.$/, '')}.`;
  const code = issue.code === 'custom' ? issue.params?.code : undefined;
  const steps = issue.path.map((at) => (typeof at === 'number' ? `[${at}]` : `.${String(at)}`));
  throw badParameter(clip(steps.join('').slice(1)), problem, code);
}

function parseObject(bytes: Uint8Array): object {
  let body: unknown;
  try {
    body = parseJson(decodeJsonText(bytes));
  } catch (error) {
    throw new ServeError(400, `The body is not valid JSON. ${clip(messageOf(error))}.`);
  }
  if (typeof body === 'object' && body !== null && !Array.isArray(body)) return body;
  throw new ServeError(400, 'The body must be a JSON object.');
}
