import { MAX_NESTING } from '../call/query.js';
import { elementCount, float16ToNumber, isTensor, type Tensor } from './tensor.js';

/** Over the input's limit, so that a handler can return its input inside a larger result. */
const MAX_DEPTH = MAX_NESTING * 4;

export interface Format {
  /** Whether the format has bytes and timestamps of its own. */
  isBinary: boolean;
  /** Stands in for an integer that a number cannot hold. */
  bigint(value: bigint): unknown;
}

type Fields = Record<string, unknown>;

/** Reduces a result to what JSON or msgpack holds. Parts that are plain already are not copied. */
export function toPlainData(value: unknown, format: Format, depth = 0): unknown {
  switch (typeof value) {
    case 'object':
      break;
    case 'bigint':
      return Number.isSafeInteger(Number(value)) ? Number(value) : format.bigint(value);
    case 'function':
    case 'symbol':
      return undefined;
    default:
      return value;
  }
  if (value === null) return null;
  // A cycle shows as endless depth, which costs nothing to watch for.
  if (depth > MAX_DEPTH) {
    throw new TypeError(
      `The result has a cycle (circular reference), or nesting over ${MAX_DEPTH} deep.`,
    );
  }
  if (Array.isArray(value)) return plainItems(value, format, depth + 1);
  if (isTensor(value)) return nest(value, format);
  if (value.constructor === Object && !('toJSON' in value)) {
    return plainFields(value as Fields, format, depth + 1);
  }
  return plainInstance(value, format, depth + 1);
}

function plainItems(items: unknown[], format: Format, depth: number): unknown[] {
  let plain = items;
  for (let at = 0; at < items.length; at++) {
    const item = items[at];
    if (typeof item === 'number' || typeof item === 'string') continue;
    const reduced = toPlainData(item, format, depth);
    if (reduced === item) continue;
    if (plain === items) plain = Array.from(items);
    plain[at] = reduced;
  }
  return plain;
}

function plainFields(fields: Fields, format: Format, depth: number): Fields {
  let plain = fields;
  for (const key in fields) {
    const field = fields[key];
    if (typeof field === 'number' || typeof field === 'string') continue;
    const reduced = toPlainData(field, format, depth);
    if (reduced === field && reduced !== undefined) continue;
    if (plain === fields) plain = { ...fields };
    if (reduced === undefined) delete plain[key];
    else plain[key] = reduced;
  }
  return plain;
}

function plainInstance(value: object, format: Format, depth: number): unknown {
  if (value instanceof ArrayBuffer) return toPlainData(new Uint8Array(value), format, depth);
  if (value instanceof DataView) {
    const bytes = new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
    return toPlainData(bytes, format, depth);
  }
  if (format.isBinary && (value instanceof Uint8Array || value instanceof Date)) return value;
  // Checked before `toJSON`, because a Buffer's would give `{ type, data }`.
  if (ArrayBuffer.isView(value) || value instanceof Set) {
    return plainItems(Array.from(value as Iterable<unknown>), format, depth);
  }
  const { toJSON } = value as Fields;
  const replaced: unknown = typeof toJSON === 'function' ? toJSON.call(value) : value;
  if (replaced !== value) return toPlainData(replaced, format, depth);
  if (value instanceof Map) return toPlainData(Object.fromEntries(value), format, depth);
  if (value instanceof Number || value instanceof String || value instanceof Boolean) {
    return value.valueOf();
  }
  // Each of these would go out as `{}`, and its content be lost without a word.
  if (value instanceof Blob) {
    throw new TypeError('A file cannot be part of a JSON result. Make it a top-level field.');
  }
  if (value instanceof Promise) throw new TypeError('The result holds a Promise. Await it first.');
  const fields = plainFields({ ...value }, format, depth);
  // msgpackr would take a key named `constructor` or `toJSON` for the real thing.
  return format.isBinary ? new Map(Object.entries(fields)) : fields;
}

function nest({ type, dims, data }: Tensor, format: Format): unknown {
  if (data.length !== elementCount(dims)) {
    throw new TypeError(`A tensor with dims [${dims.join(', ')}] has ${data.length} values.`);
  }
  const read =
    type === 'bool'
      ? Boolean
      : type === 'float16'
        ? float16ToNumber
        : (element: unknown): unknown => toPlainData(element, format, MAX_DEPTH);
  let next = 0;
  function build(axis: number): unknown {
    const size = dims[axis];
    if (size === undefined) return read(data[next++] as number);
    const items: unknown[] = [];
    while (items.length < size) items.push(build(axis + 1));
    return items;
  }
  return build(0);
}
