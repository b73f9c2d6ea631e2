// A table that declares no columns: they are whatever the value has.
import { float16ToNumber, type Tensor, type TensorType } from '@troupe/protocol/codec/tensor';
import { pathOf, type SchemaResult } from '../../schema.js';
import { expected, isList, isRecord, refuse } from '../issues.js';
import { readTensor } from '../tensor/read-tensor.js';
import { typeOfArray } from '../tensor/tensor-type.js';
import { type ColumnReaders, collectFromColumns, collectFromRows } from './collect-rows.js';
import { columnTypesOf, noteColumnTypes } from './column-types.js';
import {
  MAX_OPEN_CELLS,
  MAX_OPEN_COLUMNS,
  type OpenRow,
  TOO_MANY_CELLS,
  TOO_MANY_COLUMNS,
} from './rows.js';
import { readOpenCell } from './table-cell.js';

/** Rows that each bring a name of their own would fill a table of their number squared. */
const MAX_EXCESS_GAPS = 1_000_000;

/** Every row gets every column that any row has. */
export function fromOpenRows(rows: unknown[]): SchemaResult<OpenRow[]> {
  const names = new Set<string>();
  let givenCells = 0;
  for (const [at, row] of rows.entries()) {
    if (!isRecord(row)) return refuse(expected('a row, as an object of cells', row), at);
    const keys = Object.keys(row);
    for (const key of keys) names.add(key);
    if (names.size > MAX_OPEN_COLUMNS) return refuse(TOO_MANY_COLUMNS);
    givenCells += keys.length;
  }
  if (rows.length * names.size > MAX_OPEN_CELLS) return refuse(TOO_MANY_CELLS);
  const gaps = rows.length * names.size - givenCells;
  if (gaps > givenCells + MAX_EXCESS_GAPS) {
    return refuse(`The rows leave out ${gaps} of the table's cells. Give each row the same names`);
  }
  const result = collectFromRows(rows as OpenRow[], readersFor([...names]));
  return result.issues ? result : { value: noteColumnTypes(result.value, columnTypesOf(rows)) };
}

/** A column is an array, a typed array, or a tensor of one axis, as a numpy array becomes. */
export function fromOpenColumns(columns: Record<string, unknown>): SchemaResult<OpenRow[]> {
  const names = Object.keys(columns);
  if (names.length > MAX_OPEN_COLUMNS) return refuse(TOO_MANY_COLUMNS);
  const lists = { ...columns };
  const types = new Map<string, TensorType | undefined>();
  for (const name of names) {
    const column = columns[name];
    types.set(name, typeOfArray(column));
    if (!isRecord(column) || !('dims' in column)) continue;
    const tensor = readTensor(column, { dims: [-1] });
    if (tensor.issues) {
      return { issues: tensor.issues.map((each) => ({ ...each, path: [name, ...pathOf(each)] })) };
    }
    types.set(name, tensor.value.type);
    lists[name] = cellsOf(tensor.value);
  }
  const length = Object.values(lists).find(isList)?.length ?? 0;
  if (length * names.length > MAX_OPEN_CELLS) return refuse(TOO_MANY_CELLS);
  const result = collectFromColumns(lists, readersFor(names));
  return result.issues ? result : { value: noteColumnTypes(result.value, types) };
}

function readersFor(names: readonly string[]): ColumnReaders {
  return names.map((name) => [name, readOpenCell]);
}

function cellsOf({ type, data }: Tensor): ArrayLike<unknown> {
  if (type === 'bool') return Array.from(data as Uint8Array, Boolean);
  return type === 'float16' ? Array.from(data as Uint16Array, float16ToNumber) : data;
}
