// What an `IoShape` looks like over HTTP, as OpenAPI's maps from media type to schema.

import { TENSOR_ARRAYS, type TensorType } from '@troupe/protocol/codec/tensor';
import type { ColumnType, IoShape } from '@troupe/protocol/control/manifest';
import type { Components, JsonSchema } from './components.js';

export type Content = Record<string, { schema: JsonSchema; example?: unknown; encoding?: object }>;
type Of<Kind> = Extract<IoShape, { kind: Kind }>;

const JSON_TYPE = 'application/json';
const NDJSON_TYPE = 'application/x-ndjson';
const FORM_TYPE = 'multipart/form-data';
const BYTES_TYPE = 'application/octet-stream';
// Swagger UI and most generators know a file only by OpenAPI 3.0's `format`.
const FILE: JsonSchema = { type: 'string', format: 'binary' };
const SAMPLE_CELLS: Record<ColumnType, string> = {
  number: '1',
  integer: '1',
  string: 'text',
  boolean: 'true',
};
const ANY_CELL: JsonSchema = { type: ['number', 'string', 'boolean', 'null'] };
/** What the examples of an open table show. */
const SAMPLE_COLUMNS: Record<string, ColumnType> = { name: 'string', value: 'number' };

/** Describes one side of one `api` field. `name` is for the components that it may need. */
export class ContentWriter {
  constructor(
    private readonly components: Components,
    private readonly name: string,
  ) {}

  request(shape: IoShape = { kind: 'json' }): Content {
    if (shape.kind === 'file') return fileContent(shape);
    const schema = this.#schema(shape, 'input');
    if (shape.kind === 'table') return { [JSON_TYPE]: { schema }, ...csvContent(shape) };
    if (shape.kind !== 'fields') return { [JSON_TYPE]: { schema } };
    const form = { [FORM_TYPE]: { schema, encoding: partTypes(shape) } };
    return holdsFile(shape) ? form : { [JSON_TYPE]: { schema }, ...form };
  }

  /** As for a streamed response, the schema is that of one item. With none, the items are bytes. */
  requestStream(item: IoShape | undefined): Content {
    if (!item) return { [BYTES_TYPE]: { schema: FILE } };
    return { [NDJSON_TYPE]: { schema: this.#schema(item, 'input') } };
  }

  response(shape: IoShape = { kind: 'json' }): Content {
    if (shape.kind === 'file') return fileContent(shape);
    if (holdsFile(shape)) return { [FORM_TYPE]: { schema: this.#schema(shape, 'output') } };
    return {
      [isText(shape) ? 'text/plain' : JSON_TYPE]: { schema: this.#schema(shape, 'output') },
    };
  }

  /** OpenAPI 3.1 has no word for the items of a stream, so each schema is that of one chunk. */
  stream(shape: IoShape = { kind: 'json' }): Content {
    const schema = this.#schema(shape, 'output');
    const plain = isText(shape) ? 'text/plain' : NDJSON_TYPE;
    return { 'text/event-stream': { schema }, [plain]: { schema } };
  }

  #schema(shape: IoShape, direction: 'input' | 'output', name = this.name): JsonSchema {
    switch (shape.kind) {
      case 'json':
        return this.components.embed(name, shape.jsonSchema ?? {});
      case 'file':
        return FILE;
      case 'tensor':
        return direction === 'input' ? tensorInput(shape) : nestedArrays(shape);
      case 'table':
        return direction === 'input' ? { anyOf: [rows(shape), columns(shape)] } : rows(shape);
      case 'fields':
        return {
          type: 'object',
          properties: mapValues(shape.fields, (field, key) =>
            this.#schema(field, direction, `${name}.${key}`),
          ),
          required: Object.entries(shape.fields).flatMap(([key, field]) =>
            field.kind === 'json' && field.jsonSchema?.['x-optional'] ? [] : [key],
          ),
        };
    }
  }
}

function isText(shape: IoShape): boolean {
  return shape.kind === 'json' && shape.jsonSchema?.type === 'string';
}

function holdsFile(shape: IoShape): boolean {
  return shape.kind === 'fields'
    ? Object.values(shape.fields).some(holdsFile)
    : shape.kind === 'file';
}

function fileContent({ types = [BYTES_TYPE], maxBytes }: Of<'file'>): Content {
  const schema = maxBytes ? { ...FILE, maxLength: maxBytes } : FILE;
  return Object.fromEntries(types.map((type) => [type, { schema }]));
}

function csvContent({ columns = SAMPLE_COLUMNS }: Of<'table'>): Content {
  const cell = (name: string): string =>
    /[",\n]/.test(name) ? `"${name.replaceAll('"', '""')}"` : name;
  const header = Object.keys(columns).map(cell);
  const row = Object.values(columns).map((type) => SAMPLE_CELLS[type]);
  return { 'text/csv': { schema: { type: 'string' }, example: `${header}\n${row}\n` } };
}

function partTypes({ fields }: Of<'fields'>): object {
  const typed = Object.entries(fields).flatMap(([name, field]) => {
    if (field.kind === 'json') return [];
    const others = field.kind === 'table' ? [JSON_TYPE, 'text/csv'] : [JSON_TYPE];
    const types = field.kind === 'file' ? (field.types ?? [BYTES_TYPE]) : others;
    return [[name, { contentType: types.join(', ') }]];
  });
  return Object.fromEntries(typed);
}

function element(type: TensorType | undefined): JsonSchema {
  if (!type) return { type: ['number', 'string', 'boolean'] };
  if (type === 'string') return { type };
  if (type === 'bool') return { type: 'boolean' };
  return { type: type.startsWith('float') ? 'number' : 'integer' };
}

function nestedArrays({ type, dims }: Of<'tensor'>): JsonSchema {
  const what = type ? `A ${type} tensor` : 'A tensor of any type';
  if (!dims) {
    const anyRank = { type: ['array', element(type).type].flat(), description: `${what}.` };
    return type ? anyRank : { ...anyRank, examples: [[[1, 2]]] };
  }
  const nested = dims.reduceRight(
    (items, size) => ({
      type: 'array',
      items,
      ...(size >= 0 && { minItems: size, maxItems: size }),
    }),
    element(type),
  );
  return { ...nested, description: `${what} with dims [${dims.join(', ')}].` };
}

function tensorInput(shape: Of<'tensor'>): JsonSchema {
  const properties = {
    type: shape.type ? { const: shape.type } : { enum: Object.keys(TENSOR_ARRAYS) },
    dims: { type: 'array', items: { type: 'integer', minimum: 0 } },
    data: { type: 'array', items: element(shape.type) },
  };
  return {
    anyOf: [nestedArrays(shape), { type: 'object', properties, required: ['dims', 'data'] }],
  };
}

function rows(shape: Of<'table'>): JsonSchema {
  const list = { type: 'array', items: byColumn(shape, (cell) => cell) };
  return shape.columns ? list : { ...list, examples: [[{ name: 'text', value: 1 }]] };
}

function columns(shape: Of<'table'>): JsonSchema {
  return byColumn(shape, (items) => ({ type: 'array', items }));
}

function byColumn(shape: Of<'table'>, wrap: (cell: JsonSchema) => JsonSchema): JsonSchema {
  if (!shape.columns) return { type: 'object', additionalProperties: wrap(ANY_CELL) };
  const properties = mapValues(shape.columns, (type) => wrap({ type: [type, 'null'] }));
  return { type: 'object', properties, required: Object.keys(properties) };
}

function mapValues<From, To>(
  record: Record<string, From>,
  change: (value: From, key: string) => To,
): Record<string, To> {
  return Object.fromEntries(
    Object.entries(record).map(([key, value]) => [key, change(value, key)]),
  );
}
