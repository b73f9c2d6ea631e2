// Both protocols are little-endian, as typed arrays are wherever Troupe runs.
import { TENSOR_ARRAYS, type TensorData, type TensorType } from '@troupe/protocol/codec/tensor';

export type NumericType = Exclude<TensorType, 'string'>;
export type NumericData = TensorData[NumericType];

export function bytesOf(view: ArrayBufferView): Buffer {
  return Buffer.from(view.buffer, view.byteOffset, view.byteLength);
}

export function elementBytes(type: NumericType): number {
  return TENSOR_ARRAYS[type].BYTES_PER_ELEMENT;
}

export function allocateData(type: NumericType, count: number): NumericData {
  return new TENSOR_ARRAYS[type](count);
}
