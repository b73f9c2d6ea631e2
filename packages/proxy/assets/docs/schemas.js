// Turns JSON Schemas into a sample to edit, and into an outline to read.
const MAX_SCHEMA_DEPTH = 6;
const MAX_SAMPLE_VALUES = 512;
const SAMPLE_FORMATS = {
  'date-time': '2030-01-31T12:00:00Z',
  date: '2030-01-31',
  email: 'name@example.com',
  uri: 'https://example.com/',
  uuid: '00000000-0000-4000-8000-000000000000',
};

export class Schemas {
  constructor(openApi) {
    this.openApi = openApi;
  }

  resolve(schema) {
    const steps = schema?.$ref?.split('/').slice(1);
    return (steps ? steps.reduce((node, step) => node?.[step], this.openApi) : schema) ?? {};
  }

  /** `budget` keeps the sample of an image-sized tensor from freezing the page. */
  sample(reference, depth = 0, budget = MAX_SAMPLE_VALUES) {
    const schema = this.resolve(reference);
    const given = [schema.examples?.[0], schema.default, schema.const, schema.enum?.[0]];
    if (given.some((value) => value !== undefined)) return given.find((v) => v !== undefined);
    if (depth > MAX_SCHEMA_DEPTH) return null;
    const inner = (child, share = 1) => this.sample(child, depth + 1, budget / share);
    const choice = (schema.anyOf ?? schema.oneOf ?? schema.allOf)?.[0];
    if (choice) return inner(choice);
    switch ([schema.type].flat()[0]) {
      case 'string':
        return SAMPLE_FORMATS[schema.format] ?? 'text';
      case 'number':
      case 'integer':
        return Math.min(Math.max(1, schema.minimum ?? 1), schema.maximum ?? Infinity);
      case 'boolean':
        return true;
      case 'null':
        return null;
      case 'array': {
        if (schema.prefixItems) return schema.prefixItems.map((item) => inner(item));
        const length = schema.minItems || (depth > 2 || !schema.items ? 0 : 1);
        return length > budget ? [] : Array.from({ length }, () => inner(schema.items, length));
      }
      default: {
        const fields = Object.entries(schema.properties ?? {});
        const kept = fields.filter(([name]) => depth < 2 || schema.required?.includes(name));
        return Object.fromEntries(kept.map(([name, field]) => [name, inner(field)]));
      }
    }
  }

  /** In the style of a TypeScript type. */
  outline(reference, indent = '', within = []) {
    const schema = this.resolve(reference);
    if (within.includes(schema) || within.length > MAX_SCHEMA_DEPTH) return '…';
    const inner = (child, more = '') => this.outline(child, indent + more, [...within, schema]);
    const values = 'const' in schema ? [schema.const] : schema.enum;
    if (values) return values.map((value) => JSON.stringify(value)).join(' | ');
    const choices = schema.anyOf ?? schema.oneOf;
    if (choices) return choices.map((choice) => inner(choice)).join(' | ');
    if (schema.allOf) return schema.allOf.map((part) => inner(part)).join(' & ');
    if (schema.format === 'binary') return 'file';
    if (schema.prefixItems) return `[${schema.prefixItems.map((item) => inner(item)).join(', ')}]`;
    if (schema.type === 'array') {
      const length = schema.minItems === schema.maxItems ? schema.minItems : undefined;
      return `Array<${inner(schema.items)}${length === undefined ? '' : `, ${length}`}>`;
    }
    if (!schema.properties && schema.additionalProperties?.type) {
      return `Record<string, ${inner(schema.additionalProperties)}>`;
    }
    if (!schema.properties) return [schema.type ?? 'anything'].flat().join(' | ');
    const lines = Object.entries(schema.properties).map(([name, field]) => {
      const mark = schema.required?.includes(name) ? '' : '?';
      const note = field.description ? `  // ${field.description}` : '';
      return `${indent}  ${name}${mark}: ${inner(field, '  ')}${note}\n`;
    });
    return `{\n${lines.join('')}${indent}}`;
  }
}
