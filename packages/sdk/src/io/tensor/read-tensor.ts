import {
  elementCount,
  float16ToNumber,
  isTensor,
  TENSOR_ARRAYS,
  type Tensor,
  type TensorType,
} from '@troupe/protocol/codec/tensor';
import type { SchemaIssue, SchemaResult } from '../../schema.js';
import { expected, isList, isRecord, MAX_ISSUES, refuse } from '../issues.js';
import { ELEMENT_READERS } from './tensor-element.js';
import { isTensorType, TYPE_NAMES, typeOfValues } from './tensor-type.js';

const MAX_RANK = 32;
/** Dims such as [1e9, 0] need no data, yet whatever loops over them or prints them would hang. */
const MAX_EMPTY_ROWS = 65_536;

/** Wide enough for onnxruntime's tensors, whose types do not say which element they hold. */
export type TensorLike = { readonly type: string; readonly dims: readonly number[]; data: unknown };

/** With no `type`, the value's own is kept. */
export interface Wanted {
  type?: TensorType | undefined;
  dims?: readonly number[];
}

export function readTensor(value: unknown, wanted: Wanted): SchemaResult<Tensor> {
  return isRecord(value) || isTensor(value)
    ? fromObject(value as TensorLike, wanted)
    : fromNested(value, wanted);
}

function fromObject(value: TensorLike, wanted: Wanted): SchemaResult<Tensor> {
  const { dims, data } = value;
  if (!Array.isArray(dims) || !dims.every((size) => Number.isSafeInteger(size) && size >= 0)) {
    return refuse(expected('dims, a list of whole numbers from 0 up', dims), 'dims');
  }
  if (!isList(data)) return refuse(expected('an array', data), 'data');
  const mismatch = checkDims(dims, wanted);
  if (mismatch) return refuse(mismatch, 'dims');
  if (data.length !== elementCount(dims)) {
    const need = `Dims [${dims.join(', ')}] take ${elementCount(dims)} values`;
    return refuse(`${need}, received ${data.length}`, 'data');
  }
  const { type: given = wanted.type ?? typeOfValues([data]) } = value;
  const type = wanted.type ?? given;
  if (!isTensorType(type)) return refuse(expected(`one of ${TYPE_NAMES}`, type), 'type');
  // gRPC has no list for the narrow types, so a real tensor of another type is converted.
  if (given !== type && !isTensor(value)) return refuse(expected(type, given), 'type');
  if (given === type && type !== 'string' && type !== 'bool' && isTensor(value)) {
    return { value: { type, dims, data: value.data } };
  }
  const isHalf = given === 'float16' && data instanceof Uint16Array;
  return fill(type, dims, [isHalf ? Array.from(data, float16ToNumber) : data], (at) => [
    'data',
    at,
  ]);
}

function fromNested(value: unknown, wanted: Wanted): SchemaResult<Tensor> {
  const { type } = wanted;
  // Raw bytes are not a list of small numbers, unless that is what the tensor holds.
  const isAxis = (item: unknown): item is ArrayLike<unknown> =>
    Array.isArray(item) ||
    (type
      ? type !== 'float16' && item instanceof TENSOR_ARRAYS[type]
      : isList(item) && !(value instanceof Uint8Array));
  // With nothing declared, lone text is far more often a body that was not read as JSON.
  const isStrayText = typeof value === 'string' && !type && !wanted.dims;
  const isScalar = value !== undefined && Object(value) !== value && !isStrayText;
  if (!isAxis(value) && (wanted.dims?.length || !isScalar)) {
    return refuse(expected('a tensor, as nested arrays or { type, dims, data }', value));
  }
  const dims: number[] = [];
  for (let item: unknown = value; isAxis(item) && dims.length <= MAX_RANK; item = item[0]) {
    dims.push(item.length);
  }
  // `[]` cannot show the lengths of the axes inside it.
  if (dims.at(-1) === 0) {
    dims.push(...(wanted.dims ?? []).slice(dims.length).map((size) => Math.max(size, 0)));
  }
  const mismatch = checkDims(dims, wanted);
  if (mismatch) return refuse(mismatch);

  // The dims were taken from the first rows alone, so check every row before allocating by them.
  let rows: ArrayLike<unknown>[] = [[value]];
  for (const [axis, size] of dims.entries()) {
    const items = rows.flatMap((row) => Array.from(row));
    const at = items.findIndex((item) => !isAxis(item) || item.length !== size);
    if (at !== -1) {
      const message = expected(`an array of ${size}, like the first at this depth`, items[at]);
      return refuse(message, ...positionOf(at, dims.slice(0, axis)));
    }
    rows = items as ArrayLike<unknown>[];
  }
  return fill(type ?? typeOfValues(rows), dims, rows, (at) => positionOf(at, dims));
}

function fill(
  type: TensorType,
  dims: readonly number[],
  rows: readonly ArrayLike<unknown>[],
  pathAt: (index: number) => PropertyKey[],
): SchemaResult<Tensor> {
  const read = ELEMENT_READERS[type];
  const data = new (TENSOR_ARRAYS[type] as ArrayConstructor)<unknown>(elementCount(dims));
  const issues: SchemaIssue[] = [];
  let index = 0;
  for (const row of rows) {
    for (let at = 0; at < row.length && issues.length < MAX_ISSUES; at++, index++) {
      const element = read(row[at]);
      if (typeof element !== 'object') data[index] = element;
      else issues.push({ message: element.message, path: pathAt(index) });
    }
  }
  return issues.length > 0 ? { issues } : { value: { type, dims, data } as Tensor };
}

function positionOf(index: number, dims: readonly number[]): number[] {
  return dims.map((size, axis) => Math.floor(index / elementCount(dims.slice(axis + 1))) % size);
}

function checkDims(dims: readonly number[], { dims: wanted }: Wanted): string | undefined {
  if (dims.length > MAX_RANK) return `A tensor may have at most ${MAX_RANK} axes`;
  if (dims.includes(0) && elementCount(dims.filter(Boolean)) > MAX_EMPTY_ROWS) {
    return `Dims [${dims.join(', ')}] are too large for a tensor with no values`;
  }
  const fits = (size: number, axis: number): boolean => size === -1 || size === dims[axis];
  if (!wanted || (wanted.length === dims.length && wanted.every(fits))) return undefined;
  return `Expected dims [${wanted.join(', ')}], received [${dims.join(', ')}]`;
}
