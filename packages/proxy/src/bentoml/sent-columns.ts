// JavaScript has one kind of number, so a result's rows cannot show whether 2 is an integer. An
// open table's column therefore goes back in the type that the request had for that name.
import type { ColumnTypes } from '@troupe/protocol/codec/table';
import type { TensorType } from '@troupe/protocol/codec/tensor';
import type { ColumnType, IoShape } from '@troupe/protocol/control/manifest';
import type { Content } from './content.js';
import { fieldShape } from './shapes.js';

const DECLARED_TYPES: Readonly<Record<ColumnType, TensorType>> = {
  number: 'float64',
  integer: 'int64',
  string: 'string',
  boolean: 'bool',
};

/** The columns of each table in a request, by its part's name. A lone table has none. */
export type SentColumns = ReadonlyMap<string | undefined, ColumnTypes>;

export function sentColumns(content: Content, input: IoShape | undefined): SentColumns {
  const parts = content.kind === 'multipart' ? content.parts : new Map<string, Content>();
  const names = new Set([
    ...parts.keys(),
    ...Object.keys(input?.kind === 'fields' ? input.fields : {}),
  ]);
  const sent = new Map<string | undefined, ColumnTypes>([[undefined, columnsOf(content, input)]]);
  for (const name of names) sent.set(name, columnsOf(parts.get(name), fieldShape(input, name)));
  return sent;
}

/** For one table of the result. The request's part of the same name has the last word. */
export function columnsSentFor(sent: SentColumns | undefined, part?: string): ColumnTypes {
  const tables = [...(sent?.values() ?? []), sent?.get(part) ?? []];
  return new Map(tables.flatMap((columns) => [...columns]));
}

/** A CSV or JSON has no types of its own, so there the schema's count. */
function columnsOf(content: Content | undefined, shape: IoShape | undefined): ColumnTypes {
  const types = new Map<string, TensorType>();
  if (content?.kind === 'dataframe') {
    for (const [name, { type }] of content.columns) types.set(name, type);
  } else if (shape?.kind === 'table') {
    for (const [name, type] of Object.entries(shape.columns ?? {})) {
      types.set(name, DECLARED_TYPES[type]);
    }
  }
  return types;
}
