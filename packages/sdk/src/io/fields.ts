import type { IoShape } from '@troupe/protocol/control/manifest';
import {
  type InputOf,
  isSchema,
  type OutputOf,
  pathOf,
  type Schema,
  type SchemaResult,
} from '../schema.js';
import { expected, isRecord, own, refuse } from './issues.js';
import { ioSchema, shapeOf } from './shape.js';

type Fields = Record<string, Schema>;
type Optional<Of extends Fields> = {
  [Name in keyof Of]: undefined extends InputOf<Of[Name]> ? Name : never;
}[keyof Of];
type FieldsInput<Of extends Fields> = {
  [Name in Exclude<keyof Of, Optional<Of>>]: InputOf<Of[Name]>;
} & { [Name in Optional<Of>]?: InputOf<Of[Name]> };

/**
 * Named parts, each with a schema of its own: a multipart form, a JSON object or named tensors.
 * Parts that are not named here are dropped.
 */
export function fields<Of extends Fields>(
  schemas: Of,
): Schema<FieldsInput<Of>, { [Name in keyof Of]: OutputOf<Of[Name]> }> {
  if (!isRecord(schemas) || isSchema(schemas)) {
    throw new TypeError('io.fields() takes an object of schemas, such as { image: io.file() }.');
  }
  const entries = Object.entries(schemas as Fields);
  const names = entries.map(([name]) => name);
  for (const [name, schema] of entries) {
    if (!isSchema(schema)) throw new TypeError(`io.fields(): "${name}" is not a Standard Schema.`);
  }
  return ioSchema(
    (direction) => ({
      kind: 'fields',
      fields: Object.fromEntries(entries.map(([name, of]) => [name, fieldShape(of, direction)])),
    }),
    (value) => {
      if (!isRecord(value)) return refuse(expected(`the fields ${names.join(', ')}`, value));
      const results = entries.map(([name, of]) => of['~standard'].validate(own(value, name)));
      return results.some((result) => result instanceof Promise)
        ? Promise.all(results).then((settled) => combine(names, settled))
        : combine(names, results as SchemaResult<unknown>[]);
    },
  );
}

/** A field's own JSON Schema cannot say that it is optional, so try it with `undefined`. */
function fieldShape(schema: Schema, direction: 'input' | 'output'): IoShape {
  const shape = shapeOf(schema, direction);
  if (shape.kind !== 'json' || !takesNothing(schema)) return shape;
  return { kind: 'json', jsonSchema: { ...shape.jsonSchema, 'x-optional': true } };
}

function takesNothing(schema: Schema): boolean {
  try {
    const result = schema['~standard'].validate(undefined);
    if (!(result instanceof Promise)) return !result.issues;
    result.catch(() => undefined);
  } catch {
    // A schema that throws on `undefined` is not optional.
  }
  return false;
}

function combine<Value>(names: string[], results: SchemaResult<unknown>[]): SchemaResult<Value> {
  const issues = results.flatMap((result, at) =>
    Array.from(result.issues ?? [], (issue) => ({
      ...issue,
      message: issue.message,
      path: [names[at] as string, ...pathOf(issue)],
    })),
  );
  if (issues.length > 0) return { issues };
  const entries = results.map((result, at) => [names[at], (result as { value: unknown }).value]);
  return { value: Object.fromEntries(entries.filter(([, value]) => value !== undefined)) };
}
