import type { Tensor, TensorData, TensorType } from '@troupe/protocol/codec/tensor';
import type { Schema } from '../../schema.js';
import { isRecord } from '../issues.js';
import { ioSchema } from '../shape.js';
import { readTensor, type TensorLike, type Wanted } from './read-tensor.js';
import { isTensorType, TYPE_NAMES } from './tensor-type.js';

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
type TensorInput<Type extends TensorType> = TensorLike | Nested<Element<Type> | TensorData[Type]>;

/** A tensor of any type. Testing `type` tells what `data` is. */
type AnyTensor = { [Type in TensorType]: Tensor<Type> }[TensorType];

/**
 * A dense array of the type that was sent, which the handler gets as `{ type, dims, data }`. Plain
 * arrays of numbers are `float64`.
 */
export function tensor(options?: {
  type?: undefined;
  dims?: readonly number[];
}): Schema<TensorInput<TensorType>, AnyTensor>;
/** A dense array, which the handler gets as `{ type, dims, data }`, as onnxruntime takes it. */
export function tensor<Type extends TensorType>(
  options: TensorOptions<Type>,
): Schema<TensorInput<Type>, Tensor<Type>>;
export function tensor(options: Wanted = {}): Schema<unknown, Tensor> {
  checkOptions(options);
  const { type, dims } = options;
  return ioSchema(
    () => ({ kind: 'tensor', ...(type && { type }), ...(dims && { dims }) }),
    (value) => readTensor(value, options),
  );
}

function checkOptions(options: Wanted): void {
  if (!isRecord(options as unknown)) {
    throw new TypeError(`io.tensor() takes options, such as { type: 'float32', dims: [-1, 4] }.`);
  }
  const { type, dims, ...others } = options;
  const [unknown] = Object.keys(others);
  if (unknown) throw new TypeError(`io.tensor() has no option "${unknown}". It has type, dims.`);
  if (type !== undefined && !isTensorType(type)) {
    throw new TypeError(`io.tensor()'s type must be one of ${TYPE_NAMES}; not ${type}.`);
  }
  const isLength = (size: number): boolean => Number.isInteger(size) && size >= -1;
  if (dims !== undefined && !(Array.isArray(dims) && dims.every(isLength))) {
    throw new TypeError(`io.tensor()'s dims must be a list of lengths, with -1 for any length.`);
  }
}
