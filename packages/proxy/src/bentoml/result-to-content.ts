import { type Format, toPlainData } from '@troupe/protocol/codec/plain-data';
import {
  elementCount,
  float16ToNumber,
  isTensor,
  TENSOR_ARRAYS,
  type Tensor,
  type TensorType,
} from '@troupe/protocol/codec/tensor';
import type { IoShape } from '@troupe/protocol/control/manifest';
import { bytesOf } from '../rpc/tensor-bytes.js';
import type { Content, List, ListType } from './content.js';
import { declaredColumns, openColumns } from './rows-to-columns.js';
import { columnsSentFor, type SentColumns } from './sent-columns.js';
import { fieldShape, jsonTypeOf, listTypeOf } from './shapes.js';

const BYTES_TYPE = 'application/octet-stream';

/** A `Value` holds only doubles, so larger integers go as strings, as in protobuf's own JSON. */
const PROTOBUF_JSON: Format = { isBinary: false, bigint: String };

type Fields = Record<string, unknown>;

/** By the output's shape where it has one, and else by the result's own type. */
export async function toContent(
  result: unknown,
  shape: IoShape | undefined,
  sent?: SentColumns,
): Promise<Content> {
  if (!isMultipart(result, shape)) return toPart(result, shape, sent);
  const parts = new Map<string, Content>();
  for (const [name, field] of Object.entries(result)) {
    if (field !== undefined)
      parts.set(name, await toPart(field, fieldShape(shape, name), sent, name));
  }
  return { kind: 'multipart', parts };
}

async function toPart(
  value: unknown,
  shape: IoShape | undefined,
  sent: SentColumns | undefined,
  part?: string,
): Promise<Content> {
  if (isTensor(value)) return { kind: 'ndarray', tensor: widen(checkTensor(value)) };
  if (value instanceof Blob) {
    const bytes = Buffer.from(await value.arrayBuffer());
    return { kind: 'file', bytes, mediaType: value.type || BYTES_TYPE };
  }
  if (value instanceof Uint8Array || value instanceof ArrayBuffer) {
    const bytes = value instanceof ArrayBuffer ? Buffer.from(value) : bytesOf(value);
    return { kind: 'file', bytes, mediaType: BYTES_TYPE };
  }
  if (shape?.kind === 'table') {
    const columns = shape.columns
      ? Array.isArray(value) && declaredColumns(value, shape.columns)
      : openColumns(value, columnsSentFor(sent, part));
    if (columns) return { kind: 'dataframe', columns };
  }
  if (typeof value === 'string') return { kind: 'text', text: value };
  const list = jsonTypeOf(shape) ? undefined : asSeries(value);
  if (list) return { kind: 'series', list };
  return { kind: 'json', value: toPlainData(value, PROTOBUF_JSON) };
}

function isMultipart(result: unknown, shape: IoShape | undefined): result is Fields {
  if (typeof result !== 'object' || result === null || isTensor(result)) return false;
  if (shape?.kind === 'fields') return true;
  if (Object.getPrototypeOf(result) !== Object.prototype) return false;
  // A file always needs a part. Tensors and bytes get one unless the output declares JSON.
  const needsPart = (field: unknown): boolean =>
    field instanceof Blob || (!shape && (isTensor(field) || field instanceof Uint8Array));
  return Object.values(result).some(needsPart);
}

/** A result with no output schema may be a tensor whose dims disagree with its data. */
function checkTensor(tensor: Tensor): Tensor {
  const { dims, data } = tensor;
  if (data.length === elementCount(dims)) return tensor;
  throw new TypeError(`A tensor with dims [${dims.join(', ')}] has ${data.length} values.`);
}

function widen({ type, dims, data }: Tensor): Tensor<ListType> {
  const wide = listTypeOf(type);
  if (wide === type) return { type, dims, data: data as List['data'] };
  const numbers = data as Uint16Array;
  if (type === 'float16')
    return { type: wide, dims, data: Float32Array.from(numbers, float16ToNumber) };
  return { type: wide, dims, data: new TENSOR_ARRAYS[wide as 'int32'](numbers) };
}

function asSeries(value: unknown): List | undefined {
  const types: TensorType[] = ['float32', 'float64', 'int8', 'int16', 'int32', 'int64'];
  const type = types.find((each) => value instanceof TENSOR_ARRAYS[each]);
  return type && widen({ type, dims: [], data: value as Tensor['data'] });
}
