import type { Tensor } from '@troupe/protocol/codec/tensor';
import type { Allowance } from '../rpc/allowance.js';
import { checkCount, checkDims, invalidInput, quote } from '../rpc/input-checks.js';
import { allocateData, bytesOf, elementBytes } from '../rpc/tensor-bytes.js';
import {
  DATAFRAME,
  DTYPES,
  type FieldNumbers,
  type List,
  type ListType,
  NDARRAY,
  NDARRAY_LISTS,
  nameOfField,
  SERIES_LISTS,
} from './content.js';
import { FIXED32, FIXED64, VARINT, type WireReader } from './wire-reader.js';

/** `float32` is FLOAT and `float_values` on the wire, and so on. */
function wireName(type: ListType): string {
  return type === 'float32' ? 'float' : type === 'float64' ? 'double' : type;
}

export function readNdarray(message: WireReader, allowance: Allowance): Tensor<ListType> {
  let dtype = 0;
  for (const reader = message.fork(); reader.next(); ) {
    if (reader.field === NDARRAY.dtype) dtype = reader.int32();
    else reader.skip();
  }
  const declared = DTYPES[dtype - 1];
  if (dtype !== 0 && !declared) {
    const known = DTYPES.map((type) => `DTYPE_${wireName(type).toUpperCase()}`).join(', ');
    throw invalidInput(`The ndarray has the unknown dtype ${dtype}. Use one of ${known}.`);
  }
  const shape = readValues(message, NDARRAY.shape, 'int32', allowance);
  const dims = checkDims(shape, 'The ndarray');
  const { type, data } = readFilledList(message, NDARRAY_LISTS, allowance, declared);
  if (declared && declared !== type) {
    const dtypeName = `DTYPE_${wireName(declared).toUpperCase()}`;
    throw invalidInput(
      `The ndarray's dtype is ${dtypeName}, but it fills ${wireName(type)}_values.`,
    );
  }
  // Without a shape, several values are a vector and one is a scalar.
  if (dims.length === 0 && data.length !== 1) dims.push(data.length);
  checkCount(dims, data.length, 'The ndarray');
  return { type, dims, data };
}

export function readSeries(message: WireReader, allowance: Allowance): List {
  return readFilledList(message, SERIES_LISTS, allowance);
}

export function readDataFrame(message: WireReader, allowance: Allowance): Map<string, List> {
  const names = readValues(message, DATAFRAME.columnNames, 'string', allowance) as string[];
  const columns = new Map<string, List>();
  let count = 0;
  while (message.next()) {
    const name = message.field === DATAFRAME.columns ? names[count++] : undefined;
    if (name === undefined) {
      message.skip();
      continue;
    }
    if (columns.has(name)) throw invalidInput(`The dataframe has two columns ${quote(name)}.`);
    const column = readSeries(message.message(), allowance);
    // Every cell will become a value of its own; a column takes about as much as eight.
    allowance.spendValues(column.data.length + 8);
    columns.set(name, column);
    const rows = columns.get(names[0] as string)?.data.length;
    if (column.data.length !== rows) {
      throw invalidInput(
        `The dataframe's columns differ in length: ${quote(names[0])} has ${rows} values ` +
          `and ${quote(name)} has ${column.data.length}.`,
      );
    }
  }
  if (count === names.length) return columns;
  throw invalidInput(`The dataframe has ${names.length} column_names but ${count} columns.`);
}

function readFilledList(
  message: WireReader,
  lists: FieldNumbers<ListType>,
  allowance: Allowance,
  typeIfEmpty: ListType = 'float64',
): List {
  let filled: ListType | undefined;
  for (const reader = message.fork(); reader.next(); reader.skip()) {
    const type = nameOfField(lists, reader.field);
    if (type && filled && type !== filled) {
      const both = `${wireName(filled)}_values and ${wireName(type)}_values`;
      throw invalidInput(`An array fills both ${both}. Fill one list only.`);
    }
    filled ??= type;
  }
  const type = filled ?? typeIfEmpty;
  return { type, data: readValues(message, lists[type] as number, type, allowance) };
}

export function forEachOccurrence(
  message: WireReader,
  field: number,
  read: (at: WireReader) => void,
): void {
  for (const reader = message.fork(); reader.next(); ) {
    if (reader.field === field) read(reader);
    else reader.skip();
  }
}

/** Numbers take two passes: one to count what is really there, and one to fill the array. */
export function readValues(
  message: WireReader,
  field: number,
  type: ListType,
  allowance: Allowance,
): List['data'] {
  if (type === 'string') {
    const strings: string[] = [];
    forEachOccurrence(message, field, (reader) => {
      allowance.spendValues(1);
      strings.push(reader.string());
    });
    return strings;
  }
  const size = elementBytes(type);
  const wireType = type === 'float32' ? FIXED32 : type === 'float64' ? FIXED64 : VARINT;
  const forEachRun = (read: (run: WireReader) => void): void =>
    forEachOccurrence(message, field, (reader) => read(reader.elements(wireType)));

  let count = 0;
  forEachRun((run) => {
    if (wireType === VARINT) count += countVarints(run.rest());
    else if (run.remaining % size === 0) count += run.remaining / size;
    else throw invalidInput(`${wireName(type)}_values ends in the middle of a number.`);
  });
  allowance.spendBytes(count * size);

  const data = allocateData(type, count);
  const bytes = bytesOf(data);
  let at = 0;
  forEachRun((run) => {
    if (wireType !== VARINT) at += run.rest().copy(bytes, at);
    while (run.remaining > 0) {
      const { low, high } = run.varint();
      if (type === 'bool') bytes[at++] = low || high ? 1 : 0;
      else at = bytes.writeInt32LE(low, at);
      if (size === 8) at = bytes.writeInt32LE(high, at);
    }
  });
  return data as List['data'];
}

/** Each ends with its only byte under 0x80. Reading them finds any that is malformed. */
function countVarints(run: Buffer): number {
  let count = 0;
  for (let at = 0; at < run.length; at++) if ((run[at] as number) < 0x80) count++;
  return count;
}
