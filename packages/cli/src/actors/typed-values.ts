// What each `{ "$type": name, "value": ... }` must hold, and the value that it stands for.
import { fromBase64 } from '@troupe/controller/actors/messages';
import { type Fields, VIEWS } from '@troupe/protocol/codec/forms';
import { reviveError } from '@troupe/protocol/codec/revive';
import { TYPE } from './state-to-json.js';

const ZONED_TIME = /^([+-]?\d{4,6}-\d\d-\d\d)[T ](\d\d:[\d:.]+)(Z|[+-]\d\d:?\d\d)$/;

/** The reader of the whole state, for the values within a typed one. */
export interface Reader {
  items(items: unknown[]): unknown[];
  fields(fields: Fields): Fields;
  refuse(problem: string): Error;
}

/** What `value` must be, and a function that gives false if it is not. */
type Type = [expected: string, read: (value: unknown, reader: Reader) => unknown];

export function isFields(json: unknown): json is Fields {
  return typeof json === 'object' && json !== null && !Array.isArray(json);
}

const isText = (json: unknown): json is string => typeof json === 'string';
const isPair = (json: unknown): json is [unknown, unknown] =>
  Array.isArray(json) && json.length === 2;
const isTextPair = (json: unknown): json is [string, string] => isPair(json) && json.every(isText);

/** The platform's constructors check their own arguments, by throwing. */
function attempt(make: () => unknown): unknown {
  try {
    return make();
  } catch {
    return false;
  }
}

function bytesAs(make: (buffer: ArrayBuffer) => unknown): Type {
  const read = (value: unknown): unknown => {
    const bytes = fromBase64(value);
    return bytes !== undefined && attempt(() => make(new Uint8Array(bytes).buffer));
  };
  return ['the base64 of its bytes', read];
}

/** `new Date` alone would take February 30, and read a time with no zone as the local one. */
function readDate(value: unknown): unknown {
  if (value === null) return new Date(Number.NaN);
  const [, day, time, zone] = (isText(value) && ZONED_TIME.exec(value)) || [];
  const exists = new Date(`${day}T00:00Z`).toJSON()?.startsWith(`${day}T`);
  const date = new Date(`${day}T${time}${zone}`);
  return exists === true && !Number.isNaN(date.getTime()) && date;
}

function readBlob(value: unknown, isFile: boolean): unknown {
  const { type, name, lastModified, bytes: base64 } = Object(value);
  const bytes = fromBase64(base64);
  if (!bytes || !isText(type)) return false;
  if (!isFile) return new Blob([bytes], { type });
  return (
    isText(name) &&
    typeof lastModified === 'number' &&
    new File([bytes], name, { type, lastModified })
  );
}

function readMap(value: unknown, reader: Reader): unknown {
  const entries = Array.isArray(value) && value.every(isPair) && reader.items(value);
  const map = entries && new Map(entries as [unknown, unknown][]);
  return map && map.size === entries.length && map;
}

const TYPES: Record<string, Type> = {
  undefined: ['left out', (value) => (value === undefined ? undefined : false)],
  Number: [
    '"NaN", "Infinity", "-Infinity" or "-0"',
    (value) => isText(value) && /^(NaN|-?Infinity|-0)$/.test(value) && Number(value),
  ],
  BigInt: ['digits in quotes', (value) => isText(value) && /^-?\d+$/.test(value) && BigInt(value)],
  Date: ['a time with its zone, such as "2025-01-31T12:00:00.000Z"', readDate],
  Object: ['an object', (value, reader) => isFields(value) && reader.fields(value)],
  Map: ['a list of [key, value] pairs, with no key twice', readMap],
  Set: ['a list', (value, reader) => Array.isArray(value) && new Set(reader.items(value))],
  RegExp: ['[source, flags]', (value) => isTextPair(value) && attempt(() => RegExp(...value))],
  URL: ['an absolute URL', (value) => isText(value) && attempt(() => new URL(value))],
  URLSearchParams: ['a query string', (value) => isText(value) && new URLSearchParams(value)],
  Headers: [
    'a list of [name, value] pairs',
    (value) => Array.isArray(value) && value.every(isTextPair) && attempt(() => new Headers(value)),
  ],
  Error: [
    '{ name, message, stack }',
    (value, reader) => isFields(value) && reviveError(reader.fields(value)),
  ],
  Blob: ['{ type, bytes }', (value) => readBlob(value, false)],
  File: ['{ type, name, lastModified, bytes }', (value) => readBlob(value, true)],
  Buffer: bytesAs((buffer) => Buffer.from(buffer)),
  ArrayBuffer: bytesAs((buffer) => buffer),
  ...Object.fromEntries(
    Object.entries(VIEWS).map(([name, View]) => [
      name,
      bytesAs((buffer) => Reflect.construct(View, [buffer])),
    ]),
  ),
};

export function readTyped({ [TYPE]: name, value, ...others }: Fields, reader: Reader): unknown {
  const type = isText(name) && Object.hasOwn(TYPES, name) && TYPES[name];
  if (!type || Object.keys(others).length > 0) {
    const problem = type ? `a ${name} has only "${TYPE}" and "value"` : `its "${TYPE}" is unknown`;
    const wrapped = `{"${TYPE}":"Object","value":{...}}`;
    throw reader.refuse(`${problem}. If the object is your own data, write it as ${wrapped}`);
  }
  const [expected, read] = type;
  const result = read(value, reader);
  if (result === false) throw reader.refuse(`the "value" of this ${name} must be ${expected}`);
  return result;
}
