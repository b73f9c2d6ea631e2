// A form holds only text and files, so `count=3` may mean "3", 3 or [3]. The schema decides: a
// field that it refuses is offered again in its next reading. That works with any library.

import { decodeJsonText } from '@troupe/protocol/codec/parse-json';
import type { IoShape } from '@troupe/protocol/control/manifest';
import { pathOf, type Schema, type SchemaIssue, type SchemaResult } from '@troupe/sdk/schema';
import { decodeText } from '@troupe/shared/bytes/text';
import type { Form, Part } from './form.js';
import { inputShape } from './input-shape.js';
import { invalidInput } from './invalid-input.js';
import { looksLikeJson, readJson } from './read-json.js';

/** A ticked checkbox sends "on", and Python's `str(True)` has a capital. */
const BOOLEANS = new Map([
  ['on', true],
  ['True', true],
  ['False', false],
]);

export async function validateForm(form: Form, schema: Schema): Promise<SchemaResult<unknown>> {
  const { validate } = schema['~standard'];
  const shape = inputShape(schema);
  if (shape && shape.kind !== 'fields') return validate(await readPart(onlyPart(form), shape, []));

  const fields = new Map<string, unknown>(Object.entries(form.toObject()));
  const settled = new Set<string>();
  for (const [name, field] of Object.entries(shape?.fields ?? {})) {
    const [part, second] = form.parts.get(name) ?? [];
    if (field.kind === 'json' || part === undefined || second !== undefined) continue;
    fields.set(name, await readPart(part, field, [name]));
    settled.add(name);
  }

  const untried = new Map<string, unknown[]>();
  const firstIssues = new Map<string, SchemaIssue[]>();
  for (;;) {
    const result = await validate(Object.fromEntries(fields));
    if (!result.issues) return result;
    let hasChanged = false;
    const issuesByField = byField(result.issues);
    for (const [name, issues] of issuesByField) {
      const parts = form.parts.get(name);
      if (!parts || settled.has(name)) continue;
      if (!untried.has(name)) untried.set(name, await otherReadings(parts));
      const earlier = firstIssues.get(name);
      if (!earlier || (earlier.every(isWrongType) && !issues.every(isWrongType))) {
        firstIssues.set(name, issues);
      }
      const readings = untried.get(name) as unknown[];
      if (readings.length === 0) continue;
      const reading = readings.shift();
      if (reading === undefined) fields.delete(name);
      else fields.set(name, reading);
      hasChanged = true;
    }
    if (hasChanged) continue;
    return { issues: [...issuesByField].flatMap(([name, last]) => firstIssues.get(name) ?? last) };
  }
}

/** For a schema that takes one thing, the part's name does not matter. */
function onlyPart(form: Form): Part | undefined {
  const parts = [...form.parts.values()].flat();
  const files = parts.filter((part) => typeof part !== 'string');
  const candidates = files.length > 0 ? files : parts;
  if (candidates.length <= 1) return candidates[0];
  throw invalidInput([
    { message: `Expected a form with one file, received ${parts.length} parts` },
  ]);
}

async function readPart(part: Part | undefined, shape: IoShape, path: string[]): Promise<unknown> {
  if (part === undefined || shape.kind === 'file') return part;
  const bytes = Buffer.from(await new Blob([part]).arrayBuffer());
  if (!looksLikeJson(bytes, shape.kind === 'table' ? 'collection' : 'value')) return part;
  try {
    return readJson(decodeJsonText(bytes), shape);
  } catch (error) {
    throw invalidInput([{ message: `Not valid JSON. ${(error as Error).message}`, path }]);
  }
}

async function otherReadings(parts: Part[]): Promise<unknown[]> {
  const texts = await Promise.all(parts.map(textOf));
  const values = texts.map((text) => (typeof text === 'string' ? parseValue(text) : text));
  if (parts.length > 1) return [values];
  // A browser sends an input that was left blank as empty text.
  if (parts[0] === '') return [undefined, null];
  return [...new Set([texts[0], values[0]])]
    .filter((reading) => reading !== parts[0])
    .concat([parts, values]);
}

/** Browsers can only send a typed part, such as JSON, as a file. */
async function textOf(part: Part): Promise<Part> {
  if (typeof part === 'string' || !/^text\/|json/.test(part.type)) return part;
  try {
    return decodeText(new Uint8Array(await part.arrayBuffer()));
  } catch {
    return part;
  }
}

function parseValue(text: string): unknown {
  try {
    return BOOLEANS.get(text) ?? readJson(text);
  } catch {
    return text;
  }
}

function byField(issues: readonly SchemaIssue[]): Map<string, SchemaIssue[]> {
  const groups = new Map<string, SchemaIssue[]>();
  for (const issue of issues) {
    const name = String(pathOf(issue)[0] ?? '');
    if (!groups.has(name)) groups.set(name, []);
    groups.get(name)?.push(issue);
  }
  return groups;
}

/**
 * For `count=-1`, "must be positive" helps and "expected a number" misleads. This only picks the
 * message, by the codes of zod, arktype and valibot.
 */
function isWrongType(issue: SchemaIssue): boolean {
  const { code, kind } = issue as { code?: string; kind?: string };
  return code === 'invalid_type' || code === 'domain' || code === 'proto' || kind === 'schema';
}
