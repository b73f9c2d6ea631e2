// A tensor's elements as the binary extension carries them: little-endian, row-major, unpadded.
import {
  elementCount,
  TENSOR_ARRAYS,
  type Tensor,
  type TensorType,
} from '@troupe/protocol/codec/tensor';
import type { Allowance } from '../rpc/allowance.js';
import { checkCount, formatDims, invalidInput, readUtf8 } from '../rpc/input-checks.js';
import { allocateData, bytesOf, elementBytes, type NumericData } from '../rpc/tensor-bytes.js';
import { DATATYPES } from './datatypes.js';

const LENGTH_BYTES = 4;

export function readBinaryData(
  type: TensorType,
  dims: number[],
  bytes: Buffer,
  allowance: Allowance,
  subject: string,
  /** What the protocol calls the length of `bytes`. */
  sizeName = 'binary_data_size',
): Tensor {
  if (type === 'string') {
    const data = readStrings(bytes, allowance, subject, sizeName);
    checkCount(dims, data.length, subject);
    return { type, dims, data };
  }
  const neededBytes = elementCount(dims) * elementBytes(type);
  if (neededBytes !== bytes.length) {
    throw invalidInput(
      `${subject} has the shape ${formatDims(dims)}, which needs ${neededBytes} bytes of ` +
        `${DATATYPES[type]}, but its ${sizeName} is ${bytes.length}.`,
    );
  }
  if (type !== 'bool' && bytes.byteOffset % elementBytes(type) === 0) {
    const buffer = bytes.buffer as ArrayBuffer;
    const data = new TENSOR_ARRAYS[type](buffer, bytes.byteOffset, elementCount(dims));
    return { type, dims, data };
  }
  // A copy, because the bytes may start at any offset and a typed array may not.
  const data = allocateData(type, elementCount(dims));
  bytesOf(data).set(type === 'bool' ? bytes.map((byte) => (byte ? 1 : 0)) : bytes);
  return { type, dims, data };
}

function readStrings(
  bytes: Buffer,
  allowance: Allowance,
  subject: string,
  sizeName: string,
): string[] {
  const strings: string[] = [];
  const elementSubject = `${subject} has an element that`;
  for (let at = 0; at < bytes.length; ) {
    const start = at + LENGTH_BYTES;
    at = start > bytes.length ? start : start + bytes.readUInt32LE(at);
    if (at > bytes.length) throw invalidInput(`${elementSubject} runs past its ${sizeName}.`);
    allowance.spendValues(1);
    strings.push(readUtf8(bytes, start, at, elementSubject));
  }
  return strings;
}

export function writeBinaryData({ type, data }: Tensor): Buffer {
  if (type !== 'string') return bytesOf(data as NumericData);
  const strings = data as string[];
  const size = strings.reduce((sum, text) => sum + LENGTH_BYTES + Buffer.byteLength(text), 0);
  const bytes = Buffer.allocUnsafe(size);
  let at = 0;
  for (const text of strings) {
    const length = bytes.write(text, at + LENGTH_BYTES);
    at = bytes.writeUInt32LE(length, at) + length;
  }
  return bytes;
}
