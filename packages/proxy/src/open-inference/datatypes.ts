import type { TensorType } from '@troupe/protocol/codec/tensor';

export const DATATYPES: Readonly<Record<TensorType, string>> = {
  bool: 'BOOL',
  uint8: 'UINT8',
  uint16: 'UINT16',
  uint32: 'UINT32',
  uint64: 'UINT64',
  int8: 'INT8',
  int16: 'INT16',
  int32: 'INT32',
  int64: 'INT64',
  float16: 'FP16',
  float32: 'FP32',
  float64: 'FP64',
  string: 'BYTES',
};

export function typeOfDatatype(datatype: unknown): TensorType | undefined {
  return (Object.keys(DATATYPES) as TensorType[]).find((type) => DATATYPES[type] === datatype);
}
