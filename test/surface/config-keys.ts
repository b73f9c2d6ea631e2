import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../support/index.js';

interface Schema {
  type?: string | string[];
  properties?: Record<string, Schema>;
  required?: string[];
  items?: Schema;
  anyOf?: Schema[];
}

function typeOf({ type, anyOf }: Schema): string {
  return (anyOf?.map(typeOf) ?? [type ?? 'any'].flat()).join(' | ');
}

function keysUnder(schema: Schema, path: string): string[] {
  if (schema.items) return keysUnder(schema.items, `${path}[]`);
  if (schema.anyOf) return schema.anyOf.flatMap((choice) => keysUnder(choice, path));
  return Object.entries(schema.properties ?? {}).flatMap(([name, value]) => {
    const key = path ? `${path}.${name}` : name;
    const mark = schema.required?.includes(name) ? '' : '?';
    return [`${key}${mark}: ${typeOf(value)}`, ...keysUnder(value, key)];
  });
}

/** The keys of troupe.yaml, from the schema that the package ships. */
export function describeConfigKeys(): string[] {
  const file = join(ROOT, 'dist', 'assets', 'troupe.schema.json');
  return keysUnder(JSON.parse(readFileSync(file, 'utf8')), '').sort();
}
