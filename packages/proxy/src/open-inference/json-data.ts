// A tensor's elements as the protocol's JSON carries them.
import {
  float16ToNumber,
  numberToFloat16,
  type Tensor,
  type TensorType,
} from '@troupe/protocol/codec/tensor';
import type { Allowance } from '../rpc/allowance.js';
import { checkCount, formatDims, invalidInput, quote } from '../rpc/input-checks.js';
import { allocateData, elementBytes } from '../rpc/tensor-bytes.js';
import { DATATYPES } from './datatypes.js';

const FLOAT_TEXT = /^(-?\d+|NaN|-?Infinity)$/;
const INTEGER_TEXT = /^-?\d{1,20}$/;

export function readJsonData(
  type: TensorType,
  dims: number[],
  json: unknown,
  allowance: Allowance,
  subject: string,
): Tensor {
  const values = flatValues(json, dims, subject);
  checkCount(dims, values.length, subject);
  if (type !== 'string') allowance.spendBytes(values.length * elementBytes(type));
  const data = type === 'string' ? [] : allocateData(type, values.length);
  const slots = data as unknown[];
  const isInteger = type.includes('int');
  for (let index = 0; index < values.length; index++) {
    const element = toElement(type, values[index]);
    if (element !== undefined) slots[index] = element;
    // A typed array wraps or truncates what does not fit, so read each integer back.
    if (element === undefined || (isInteger && slots[index] !== element)) {
      throw invalidInput(
        `${subject} has ${quote(values[index])} at index ${index}, ` +
          `which is not a value of ${DATATYPES[type]}.`,
      );
    }
  }
  return { type, dims, data };
}

/** Data is either flat, or nested exactly as the shape says. */
function flatValues(json: unknown, dims: readonly number[], subject: string): unknown[] {
  if (!Array.isArray(json)) return [json];
  if (!Array.isArray(json[0])) return json;
  const values: unknown[] = [];
  const visit = (item: unknown, depth: number): void => {
    if (depth === dims.length && !Array.isArray(item)) values.push(item);
    else if (Array.isArray(item) && item.length === dims[depth]) {
      for (const inner of item) visit(inner, depth + 1);
    } else throw invalidInput(`${subject} is not nested as its shape ${formatDims(dims)} says.`);
  };
  visit(json, 0);
  return values;
}

function toElement(type: TensorType, value: unknown): number | bigint | string | undefined {
  switch (type) {
    case 'string':
      return typeof value === 'string' ? value : undefined;
    case 'bool':
      return typeof value === 'boolean' || value === 0 || value === 1 ? Number(value) : undefined;
    case 'int64':
    case 'uint64': {
      const isText = typeof value === 'string' && INTEGER_TEXT.test(value);
      return isText || Number.isSafeInteger(value) ? BigInt(value as string | number) : undefined;
    }
    case 'float16':
    case 'float32':
    case 'float64': {
      const number = typeof value === 'string' && FLOAT_TEXT.test(value) ? Number(value) : value;
      if (typeof number !== 'number') return undefined;
      const element = type === 'float16' ? numberToFloat16(number) : number;
      const stored =
        type === 'float16'
          ? float16ToNumber(element)
          : type === 'float32'
            ? Math.fround(number)
            : 0;
      return Number.isFinite(number) && !Number.isFinite(stored) ? undefined : element;
    }
    default:
      return typeof value === 'number' ? value : undefined;
  }
}

/** A flat list, as JSON text. */
export function writeJsonData({ type, data }: Tensor): string {
  if (type === 'string') return JSON.stringify(data);
  if (type.includes('int')) return `[${data.join(',')}]`;
  const format = (element: number): string => {
    if (type === 'bool') return String(element !== 0);
    const number = type === 'float16' ? float16ToNumber(element) : element;
    if (Object.is(number, -0)) return '-0.0';
    // JSON has no NaN or Infinity. As strings they stay apart, and NumPy reads them as floats.
    return Number.isFinite(number) ? String(number) : `"${number}"`;
  };
  return `[${Array.from(data as ArrayLike<number>, format).join(',')}]`;
}
