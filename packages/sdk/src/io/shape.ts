import type { IoShape } from '@troupe/protocol/control/manifest';
import type { Schema } from '../schema.js';

type Direction = 'input' | 'output';
type Describe = (direction: Direction) => IoShape;
/** The Standard JSON Schema interface, which some libraries add to `~standard`. */
type Converters = Record<Direction, (options: object) => Record<string, unknown>>;

// Global, because a CommonJS application loads a second copy of this module.
const DESCRIBE = Symbol.for('troupe.io');

/** Makes one of Troupe's own schemas. */
export function ioSchema<Input, Output>(
  describe: Describe,
  validate: Schema<Input, Output>['~standard']['validate'],
): Schema<Input, Output> {
  const schema = { '~standard': { version: 1, vendor: 'troupe', validate } } as const;
  return Object.defineProperty(schema, DESCRIBE, { value: describe });
}

/** Describes any schema as plain data. One that cannot describe itself is JSON of any form. */
export function shapeOf(schema: Schema, direction: Direction): IoShape {
  const describe: Describe | undefined = Reflect.get(schema, DESCRIBE);
  if (describe) return describe(direction);
  const jsonSchema = jsonSchemaOf(schema, direction);
  return jsonSchema ? { kind: 'json', jsonSchema } : { kind: 'json' };
}

function jsonSchemaOf(schema: Schema, direction: Direction): Record<string, unknown> | undefined {
  const { vendor, jsonSchema } = schema['~standard'] as { vendor: string; jsonSchema?: Converters };
  // Left alone, these libraries give up on a whole schema for one Date or transform inside it.
  const libraryOptions =
    vendor === 'arktype'
      ? { fallback: ({ base }: { base: unknown }): unknown => base }
      : { unrepresentable: 'any', errorMode: 'ignore' };
  try {
    const converted = jsonSchema?.[direction]({ target: 'draft-2020-12', libraryOptions });
    return converted && JSON.parse(JSON.stringify(converted));
  } catch {
    return undefined;
  }
}
