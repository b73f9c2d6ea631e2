// Rebuilds the values that JSON cannot hold. The worker's to_replica.py tags them.
import { TAG } from '@troupe/protocol/codec/forms';
import { TENSOR_ARRAYS, type TensorType } from '@troupe/protocol/codec/tensor';

type Span = { start: number; end: number };

type Tagged =
  | { [TAG]: 'entries'; value: [string, unknown][] }
  | { [TAG]: 'number' | 'bigint'; value: string }
  | { [TAG]: 'date'; value: number }
  | ({ [TAG]: 'bytes' } & Span)
  | ({ [TAG]: 'tensor'; type: TensorType; dims: number[]; value: string[] } & Span);

export function fromPython(form: unknown, body: Uint8Array): unknown {
  if (typeof form !== 'object' || form === null) return form;
  if (Array.isArray(form)) return form.map((item) => fromPython(item, body));
  const tagged = form as Tagged;
  switch (tagged[TAG]) {
    case 'entries':
      return fromEntries(tagged.value, body);
    case 'number':
      return Number(tagged.value);
    case 'bigint':
      return tagged.value.startsWith('-') ? -BigInt(tagged.value.slice(1)) : BigInt(tagged.value);
    case 'date':
      return new Date(tagged.value);
    case 'bytes':
      return copyOf(tagged, body);
    case 'tensor': {
      const { type, dims, value } = tagged;
      if (type === 'string') return { type, dims, data: value };
      return { type, dims, data: new TENSOR_ARRAYS[type](copyOf(tagged, body).buffer) };
    }
    default:
      return fromEntries(Object.entries(form), body);
  }
}

function fromEntries(entries: [string, unknown][], body: Uint8Array): object {
  return Object.fromEntries(entries.map(([key, item]) => [key, fromPython(item, body)]));
}

/** A buffer of its own is aligned, and shows nothing of other calls' replies. */
function copyOf({ start, end }: Span, body: Uint8Array): Uint8Array<ArrayBuffer> {
  return new Uint8Array(body.subarray(start, end));
}
