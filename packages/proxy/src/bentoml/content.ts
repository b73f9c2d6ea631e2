// What BentoML's messages carry, and the field numbers that assets/bentoml.proto gives them.
import type { Tensor, TensorData } from '@troupe/protocol/codec/tensor';

/** In the order of `NDArray.DType`, which starts at 1. */
export const DTYPES = [
  'float32',
  'float64',
  'bool',
  'int32',
  'int64',
  'uint32',
  'uint64',
  'string',
] as const;

export type ListType = (typeof DTYPES)[number];

export interface List {
  type: ListType;
  data: TensorData[ListType];
}

export type Content =
  | { kind: 'ndarray'; tensor: Tensor<ListType> }
  | { kind: 'series'; list: List }
  | { kind: 'dataframe'; columns: Map<string, List> }
  | { kind: 'file'; bytes: Buffer; mediaType: string }
  | { kind: 'text'; text: string }
  | { kind: 'json'; value: unknown }
  | { kind: 'multipart'; parts: Map<string, Content> }
  | { kind: 'serialized_bytes'; bytes: Buffer };

export type ContentKind = Content['kind'];

/** The field number of each alternative that a message has. */
export type FieldNumbers<Name extends string> = Readonly<Partial<Record<Name, number>>>;

export const REQUEST_FIELDS: FieldNumbers<ContentKind> = {
  serialized_bytes: 2,
  ndarray: 3,
  dataframe: 5,
  series: 6,
  file: 7,
  text: 8,
  json: 9,
  multipart: 10,
};

const REPLY_FIELDS = { ndarray: 1, dataframe: 3, series: 5, file: 6, text: 7, json: 8 };

export const RESPONSE_FIELDS: FieldNumbers<ContentKind> = {
  ...REPLY_FIELDS,
  serialized_bytes: 2,
  multipart: 9,
};

export const PART_FIELDS: FieldNumbers<ContentKind> = { ...REPLY_FIELDS, serialized_bytes: 4 };

export const NDARRAY_LISTS: FieldNumbers<ListType> = {
  float32: 3,
  float64: 4,
  string: 5,
  bool: 6,
  int32: 7,
  int64: 8,
  uint32: 9,
  uint64: 10,
};

export const SERIES_LISTS: FieldNumbers<ListType> = {
  bool: 1,
  float32: 2,
  int32: 3,
  float64: 4,
  string: 5,
  int64: 6,
};

export const API_NAME_FIELD = 1;
export const NDARRAY = { dtype: 1, shape: 2 } as const;
export const DATAFRAME = { columnNames: 1, columns: 2 } as const;
export const FILE = { content: 2, kind: 3 } as const;
/** The one field of `StringValue`, `Struct`, `ListValue` and `Multipart`. */
export const ONLY_FIELD = 1;
export const MAP_ENTRY = { key: 1, value: 2 } as const;
export const VALUE = { null: 1, number: 2, string: 3, bool: 4, struct: 5, list: 6 } as const;

export function nameOfField<Name extends string>(
  numbers: FieldNumbers<Name>,
  field: number,
): Name | undefined {
  for (const name in numbers) if (numbers[name] === field) return name;
  return undefined;
}
