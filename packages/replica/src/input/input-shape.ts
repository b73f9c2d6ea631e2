import type { IoShape } from '@troupe/protocol/control/manifest';
import { shapeOf } from '@troupe/sdk/io/shape';
import type { Schema } from '@troupe/sdk/schema';

const shapes = new WeakMap<Schema, IoShape>();

/** The shape of an `io` schema. Other libraries' schemas do not change how a body is read. */
export function inputShape(schema: Schema | undefined): IoShape | undefined {
  if (schema?.['~standard'].vendor !== 'troupe') return undefined;
  if (!shapes.has(schema)) shapes.set(schema, shapeOf(schema, 'input'));
  return shapes.get(schema);
}
