import { bytesOf, type NumericData } from '../rpc/tensor-bytes.js';
import {
  type Content,
  type ContentKind,
  DATAFRAME,
  DTYPES,
  FILE,
  type FieldNumbers,
  type List,
  type ListType,
  MAP_ENTRY,
  NDARRAY,
  NDARRAY_LISTS,
  ONLY_FIELD,
  PART_FIELDS,
  RESPONSE_FIELDS,
  SERIES_LISTS,
  VALUE,
} from './content.js';
import { WireWriter } from './wire-writer.js';

export function writeResponse(content: Content | undefined): Buffer {
  const out = new WireWriter();
  if (content) writeOneof(out, RESPONSE_FIELDS, content);
  return out.finish();
}

export function writeOneof(
  out: WireWriter,
  fields: FieldNumbers<ContentKind>,
  content: Content,
): void {
  const field = fields[content.kind] as number;
  if (content.kind === 'serialized_bytes') out.bytes(field, content.bytes);
  else out.nested(field, () => writeMessage(out, content));
}

function writeMessage(out: WireWriter, content: Content): void {
  switch (content.kind) {
    case 'ndarray':
      out.uint32(NDARRAY.dtype, DTYPES.indexOf(content.tensor.type) + 1);
      writeValues(out, NDARRAY.shape, {
        type: 'int32',
        data: Int32Array.from(content.tensor.dims),
      });
      writeList(out, NDARRAY_LISTS, content.tensor);
      break;
    case 'series':
      writeList(out, SERIES_LISTS, content.list);
      break;
    case 'dataframe':
      for (const name of content.columns.keys()) out.string(DATAFRAME.columnNames, name);
      for (const column of content.columns.values()) {
        out.nested(DATAFRAME.columns, () => writeList(out, SERIES_LISTS, column));
      }
      break;
    case 'file':
      out.bytes(FILE.content, content.bytes);
      if (content.mediaType) out.string(FILE.kind, content.mediaType);
      break;
    case 'text':
      out.string(ONLY_FIELD, content.text);
      break;
    case 'json':
      writeValue(out, content.value);
      break;
    case 'multipart':
      writeMap(out, content.parts, (part) => writeOneof(out, PART_FIELDS, part));
  }
}

function writeList(out: WireWriter, lists: FieldNumbers<ListType>, list: List): void {
  writeValues(out, lists[list.type] as number, list);
}

function writeValues(out: WireWriter, field: number, { type, data }: List): void {
  if (data.length === 0) return;
  if (type === 'string') {
    for (const text of data as string[]) out.string(field, text);
  } else if (type === 'float32' || type === 'float64') {
    out.bytes(field, bytesOf(data as NumericData));
  } else if (type === 'int64' || type === 'uint64') {
    const bytes = bytesOf(data as NumericData);
    out.nested(field, () => {
      for (let at = 0; at < bytes.length; at += 8) {
        out.varint(bytes.readInt32LE(at), bytes.readInt32LE(at + 4));
      }
    });
  } else {
    // A negative int32 travels as the 64-bit integer of the same value.
    out.nested(field, () => {
      for (const value of data as Int32Array) out.varint(value, value < 0 ? -1 : 0);
    });
  }
}

/** A JSON value as a `google.protobuf.Value`. */
function writeValue(out: WireWriter, value: unknown): void {
  if (typeof value === 'number') out.double(VALUE.number, value);
  else if (typeof value === 'string') out.string(VALUE.string, value);
  else if (typeof value === 'boolean') out.uint32(VALUE.bool, Number(value));
  else if (Array.isArray(value)) {
    out.nested(VALUE.list, () => {
      for (const item of value) out.nested(ONLY_FIELD, () => writeValue(out, item));
    });
  } else if (value) out.nested(VALUE.struct, () => writeStruct(out, value));
  else out.uint32(VALUE.null, 0);
}

export function writeStruct(out: WireWriter, fields: object): void {
  writeMap(out, Object.entries(fields), (value) => writeValue(out, value));
}

function writeMap<Item>(
  out: WireWriter,
  entries: Iterable<[string, Item]>,
  write: (item: Item) => void,
): void {
  for (const [key, item] of entries) {
    out.nested(ONLY_FIELD, () => {
      out.string(MAP_ENTRY.key, key);
      out.nested(MAP_ENTRY.value, () => write(item));
    });
  }
}
