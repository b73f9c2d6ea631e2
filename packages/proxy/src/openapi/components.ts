export type JsonSchema = Record<string, unknown>;

/** Keywords whose value is data, and those whose value maps users' own names to schemas. */
const DATA_KEYWORDS = new Set(['const', 'default', 'enum', 'examples', 'example']);
const NAMING_KEYWORDS = new Set(['properties', 'patternProperties', 'dependentSchemas', '$defs']);
/** These would give a schema a base address of its own, and move what `#` means inside it. */
const DROPPED_KEYWORDS = new Set(['$schema', '$id']);

/** A document's `components.schemas`. */
export class Components {
  readonly schemas: Record<string, unknown> = Object.create(null);

  add(wantedName: string, schema: JsonSchema): JsonSchema {
    const name = this.#reserve(wantedName);
    this.schemas[name] = schema;
    return { $ref: pointerTo(name) };
  }

  /**
   * Fits a stand-alone JSON Schema into the document. There, `#` is the document and no longer
   * the schema, so a schema that has references becomes a component, as does each definition.
   */
  embed(wantedName: string, schema: JsonSchema): JsonSchema {
    const { $defs = {}, ...root } = schema as JsonSchema & { $defs?: JsonSchema };
    if (!JSON.stringify(schema).includes('"$ref"')) return rewrite(root, String) as JsonSchema;
    const name = this.#reserve(wantedName);
    const names = new Map(Object.keys($defs).map((key) => [key, this.#reserve(`${name}.${key}`)]));
    const retarget = (ref: string): string => {
      const [, key = '', rest = ''] = /^#\/\$defs\/([^/]+)(.*)/.exec(ref) ?? [];
      const defined = names.get(key) ?? names.get(unescapeStep(key));
      if (defined) return pointerTo(defined) + rest;
      return ref.startsWith('#') ? pointerTo(name) + ref.slice(1) : ref;
    };
    this.schemas[name] = rewrite(root, retarget);
    for (const [key, defined] of names) this.schemas[defined] = rewrite($defs[key], retarget);
    return { $ref: pointerTo(name) };
  }

  #reserve(wantedName: string): string {
    const name = uniqueName(wantedName.replace(/[^\w.-]/g, '_'), (taken) => taken in this.schemas);
    this.schemas[name] = {};
    return name;
  }
}

export function uniqueName(wanted: string, isTaken: (name: string) => boolean): string {
  let name = wanted;
  for (let suffix = 2; isTaken(name); suffix++) name = `${wanted}_${suffix}`;
  return name;
}

function pointerTo(name: string): string {
  return `#/components/schemas/${name}`;
}

function unescapeStep(step: string): string {
  const { unescape: decodePercents } = process.getBuiltinModule('node:querystring');
  return decodePercents(step).replaceAll('~1', '/').replaceAll('~0', '~');
}

function rewrite(schema: unknown, retarget: (ref: string) => string, isNames = false): unknown {
  if (Array.isArray(schema)) return schema.map((item) => rewrite(item, retarget));
  if (typeof schema !== 'object' || schema === null) return schema;
  const entries = Object.entries(schema).flatMap(([key, value]): [string, unknown][] => {
    if (isNames) return [[key, rewrite(value, retarget)]];
    if (DROPPED_KEYWORDS.has(key)) return [];
    if (DATA_KEYWORDS.has(key)) return [[key, value]];
    if (key === '$ref' && typeof value === 'string') return [[key, retarget(value)]];
    return [[key, rewrite(value, retarget, NAMING_KEYWORDS.has(key))]];
  });
  return Object.fromEntries(entries);
}
