import {
  elementCount,
  float16ToNumber,
  isTensor,
  TENSOR_ARRAYS,
  type Tensor,
  type TensorData,
  type TensorType,
} from '@troupe/protocol/codec/tensor';
import type { Schema, SchemaIssue, SchemaResult } from '../schema.js';
import { expected, isList, isRecord, MAX_ISSUES, refuse } from './issues.js';
import { ioSchema } from './shape.js';
import { ELEMENT_READERS } from './tensor-element.js';

const MAX_RANK = 32;
/** Dims such as [1e9, 0] need no data, yet whatever loops over them or prints them would hang. */
const MAX_EMPTY_ROWS = 65_536;

export interface TensorOptions<Type extends TensorType> {
  type: Type;
  /** The length along each axis, with -1 for any length. Without it, any shape. */
  dims?: readonly number[];
}

type Element<Type> = Type extends 'string'
  ? string
  : Type extends 'bool'
    ? boolean
    : number | bigint;
type Nested<Item> = Item | readonly Nested<Item>[];
/** Wide enough for onnxruntime's tensors, whose types do not say which element they hold. */
type TensorLike = { readonly type: string; readonly dims: readonly number[]; data: unknown };
type TensorInput<Type extends TensorType> = TensorLike | Nested<Element<Type> | TensorData[Type]>;

/** A dense array, which the handler gets as `{ type, dims, data }`, as onnxruntime takes it. */
export function tensor<Type extends TensorType>(
  options: TensorOptions<Type>,
): Schema<TensorInput<Type>, Tensor<Type>> {
  checkOptions(options);
  const { type, dims } = options;
  return ioSchema(
    () => ({ kind: 'tensor', type, ...(dims && { dims }) }),
    (value) =>
      (isRecord(value) || isTensor(value)
        ? fromObject(value as TensorLike, options)
        : fromNested(value, options)) as SchemaResult<Tensor<Type>>,
  );
}

type Wanted = TensorOptions<TensorType>;

function fromObject(value: TensorLike, wanted: Wanted): SchemaResult<Tensor> {
  const { type = wanted.type, dims, data } = value;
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
  // gRPC has no list for the narrow types, so a real tensor of another type is converted.
  if (type !== wanted.type && !isTensor(value)) return refuse(expected(wanted.type, type), 'type');
  if (type === wanted.type && type !== 'string' && type !== 'bool' && isTensor(value)) {
    return { value: { type: wanted.type, dims, data: value.data } };
  }
  const isHalf = type === 'float16' && data instanceof Uint16Array;
  return fill(wanted.type, dims, [isHalf ? Array.from(data, float16ToNumber) : data], (at) => [
    'data',
    at,
  ]);
}

function fromNested(value: unknown, wanted: Wanted): SchemaResult<Tensor> {
  // Raw bytes are not a list of small numbers, unless that is what the tensor holds.
  const isAxis = (item: unknown): item is ArrayLike<unknown> =>
    Array.isArray(item) ||
    (wanted.type !== 'float16' && item instanceof TENSOR_ARRAYS[wanted.type]);
  if (!isAxis(value) && (wanted.dims?.length || value === undefined || Object(value) === value)) {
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
  return fill(wanted.type, dims, rows, (at) => positionOf(at, dims));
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

function checkOptions(options: Wanted | undefined): void {
  const { type, dims, ...others } = options ?? ({} as Wanted);
  const [unknown] = Object.keys(others);
  if (unknown) throw new TypeError(`io.tensor() has no option "${unknown}". It has type, dims.`);
  if (!Object.hasOwn(TENSOR_ARRAYS, type)) {
    const types = Object.keys(TENSOR_ARRAYS).join(', ');
    throw new TypeError(`io.tensor()'s type must be one of ${types}; not ${type}.`);
  }
  const isLength = (size: number): boolean => Number.isInteger(size) && size >= -1;
  if (dims !== undefined && !(Array.isArray(dims) && dims.every(isLength))) {
    throw new TypeError(`io.tensor()'s dims must be a list of lengths, with -1 for any length.`);
  }
}
