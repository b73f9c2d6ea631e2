// A `Series` has no null. An empty number is NaN, so integers with gaps go as doubles, as pandas
// holds them. Whatever no list of numbers or booleans can hold goes as text, with "" for empty.
import { type ColumnTypes, isInt64, type TypedRows } from '@troupe/protocol/codec/table';
import type { TensorType } from '@troupe/protocol/codec/tensor';
import type { ColumnType } from '@troupe/protocol/control/manifest';
import type { List } from './content.js';

type Row = Record<string, unknown>;
type Numeric = number | bigint | null;

const WITHIN_INT32: readonly (TensorType | undefined)[] = [
  'int8',
  'int16',
  'int32',
  'uint8',
  'uint16',
];

export function declaredColumns(
  rows: Row[],
  columns: Record<string, ColumnType>,
): Map<string, List> {
  return new Map(
    Object.entries(columns).map(([name, type]) => [
      name,
      declaredColumn(cellsOf(rows, name), type),
    ]),
  );
}

/** Nothing for a result that is no table, which middleware may give. */
export function openColumns(result: unknown, sent: ColumnTypes): Map<string, List> | undefined {
  const { rows, columnTypes }: Partial<TypedRows> = Array.isArray(result)
    ? { rows: result }
    : Object(result);
  if (!Array.isArray(rows) || !rows.every((row) => typeof row === 'object' && row))
    return undefined;
  if (rows !== result && !(columnTypes instanceof Map)) return undefined;
  const names = new Set(rows.length === 0 ? columnTypes?.keys() : []);
  for (const row of rows) for (const name of Object.keys(row)) names.add(name);
  return new Map(
    inSentOrder(names, sent).map((name) => [
      name,
      openColumn(cellsOf(rows, name), columnTypes?.get(name) ?? sent.get(name)),
    ]),
  );
}

/** An object lists keys such as "2024" first, wherever they were. The request shows where. */
function inSentOrder(names: Set<string>, sent: ColumnTypes): string[] {
  const [first = ''] = names;
  if (!/^\d+$/.test(first) || !sent.has(first)) return [...names];
  return [...new Set([...sent.keys(), ...names])].filter((name) => names.has(name));
}

function cellsOf(rows: Row[], name: string): unknown[] {
  return rows.map((row) => (Object.hasOwn(row, name) ? (row[name] ?? null) : null));
}

function declaredColumn(cells: unknown[], type: ColumnType): List {
  if (type === 'number') return doubles(cells);
  if (type === 'integer') return openColumn(cells, 'int64');
  return type === 'boolean' && !cells.includes(null) ? booleans(cells) : texts(cells);
}

/** In the `known` type if the cells still fit it, and else in the one that they show. */
function openColumn(cells: unknown[], known: TensorType | undefined): List {
  if (cells.every((cell) => typeof cell === 'boolean')) return booleans(cells);
  const isBlankText = known === 'string' && cells.every((cell) => cell === null);
  if (isBlankText || !cells.every(isNumeric)) return texts(cells);

  const hasBigInt = cells.some((cell) => typeof cell === 'bigint');
  if (known?.startsWith('float') && !hasBigInt) {
    const isSingle = known !== 'float64' && cells.every(fitsFloat32);
    return isSingle ? { type: 'float32', data: Float32Array.from(cells, toFloat) } : doubles(cells);
  }
  if (cells.every(fitsInt64)) {
    return WITHIN_INT32.includes(known) && cells.every(fitsInt32)
      ? { type: 'int32', data: Int32Array.from(cells, Number) }
      : { type: 'int64', data: BigInt64Array.from(cells, BigInt) };
  }
  // As doubles, they would lose digits.
  return hasBigInt ? texts(cells) : doubles(cells);
}

function isNumeric(cell: unknown): cell is Numeric {
  return cell === null || typeof cell === 'number' || typeof cell === 'bigint';
}

function fitsFloat32(cell: Numeric): boolean {
  return cell === null || Math.fround(Number(cell)) === cell;
}

function fitsInt32(cell: number | bigint): boolean {
  return cell >= -(2 ** 31) && cell < 2 ** 31;
}

function fitsInt64(cell: Numeric): cell is number | bigint {
  return typeof cell === 'bigint' ? isInt64(cell) : Number.isSafeInteger(cell);
}

function toFloat(cell: unknown): number {
  return Number(cell ?? Number.NaN);
}

function doubles(cells: unknown[]): List {
  return { type: 'float64', data: Float64Array.from(cells, toFloat) };
}

function booleans(cells: unknown[]): List {
  return { type: 'bool', data: Uint8Array.from(cells, Number) };
}

function texts(cells: unknown[]): List {
  return { type: 'string', data: cells.map((cell) => String(cell ?? '')) };
}
