import type { TypedRows } from '@troupe/protocol/codec/table';
import type { IoShape } from '@troupe/protocol/control/manifest';
import { isOpenTable } from '@troupe/protocol/control/open-io';
import { columnTypesOf } from '@troupe/sdk/io/table/column-types';

/** A result for a gRPC client. Encoding an open table's rows would drop its columns' types. */
export function withColumnTypes(result: unknown, shape: IoShape | undefined): unknown {
  if (shape?.kind !== 'fields') return asTypedRows(result, shape) ?? result;
  const tables = Object.entries(shape.fields).flatMap(([name, field]) => {
    const table = asTypedRows((result as Record<string, unknown> | undefined)?.[name], field);
    return table ? [[name, table]] : [];
  });
  return tables.length > 0 ? { ...(result as object), ...Object.fromEntries(tables) } : result;
}

function asTypedRows(rows: unknown, shape: IoShape | undefined): TypedRows | undefined {
  const columnTypes = isOpenTable(shape) ? columnTypesOf(rows) : undefined;
  return columnTypes && { rows: rows as TypedRows['rows'], columnTypes };
}
