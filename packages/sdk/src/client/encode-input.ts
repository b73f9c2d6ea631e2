import { Attachments } from '@troupe/protocol/call/attachments';
import { typeOfLoneFile } from '@troupe/protocol/call/typed-client';
import { float16ToNumber, isTensor } from '@troupe/protocol/codec/tensor';

export interface Payload {
  body?: RequestInit['body'];
  /** Absent for a form, whose type `fetch` writes with its boundary. */
  type?: string;
}

/** Bytes or a file go as they are, a value with files or bytes in it as a form, and any other as JSON. */
export function encodeInput(input: unknown): Payload {
  if (input === undefined) return {};
  // An empty body would arrive as no input at all.
  if (input instanceof Uint8Array && input.length > 0) {
    return { body: new Blob([input]), type: 'application/octet-stream' };
  }
  if (input instanceof Blob && input.size > 0) return { body: input, type: typeOfLoneFile(input) };
  const attachments = new Attachments();
  const json = toJson(input, (binary) => attachments.add(binary));
  if (attachments.isEmpty) return { body: json, type: 'application/json' };
  const form = new FormData();
  for (const [name, part] of Object.entries(attachments.toParts(json))) form.append(name, part);
  return { body: form };
}

/** One line of an input stream. It has no place for a file, and bytes in it are numbers. */
export function encodeItem(item: unknown): Uint8Array {
  const json = toJson(item ?? null, (binary) => {
    if (binary instanceof Blob) throw new TypeError("A stream's item cannot hold a file.");
    return Array.from(binary);
  });
  return new TextEncoder().encode(`${json}\n`);
}

function toJson(value: unknown, replaceBinary: (binary: Blob | Uint8Array) => unknown): string {
  const json = JSON.stringify(value, function (this: Record<string, unknown>, key, replaced) {
    // The original, because a Buffer's `toJSON` has already made `{ type, data }` of `replaced`.
    const original = this[key];
    const isBinary = original instanceof Blob || original instanceof Uint8Array;
    return isBinary ? replaceBinary(original) : toJsonValue(replaced);
  });
  if (json === undefined) throw new TypeError(`A ${typeof value} cannot be sent as an input.`);
  return json;
}

/** Stands in for what `JSON.stringify` would refuse, or write as `{}` without a word. */
function toJsonValue(value: unknown): unknown {
  // 64-bit tensors take their digits as text, which keeps every bit.
  if (typeof value === 'bigint') {
    return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  }
  if (typeof value !== 'object' || value === null) return value;
  if (isTensor(value)) {
    const { type, dims, data } = value;
    const isHalf = type === 'float16';
    return { type, dims, data: isHalf ? Array.from(data as Uint16Array, float16ToNumber) : data };
  }
  if (value instanceof Map) return Object.fromEntries(value);
  if (value instanceof ArrayBuffer) return Array.from(new Uint8Array(value));
  if (value instanceof DataView) {
    return Array.from(new Uint8Array(value.buffer, value.byteOffset, value.byteLength));
  }
  if (value instanceof Set || ArrayBuffer.isView(value)) {
    return Array.from(value as Iterable<unknown>);
  }
  if (value instanceof Promise) throw new TypeError('The input holds a Promise. Await it first.');
  if (value instanceof FormData || value instanceof URLSearchParams) {
    throw new TypeError('A form cannot be sent as an input. Pass an object of its fields.');
  }
  if (value instanceof ReadableStream || Symbol.asyncIterator in value) {
    throw new TypeError('A stream cannot be sent inside an input. Pass its bytes, or a Blob.');
  }
  return value;
}
