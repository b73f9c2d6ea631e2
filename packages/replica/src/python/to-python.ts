// Turns arguments into JSON and raw bytes. What JSON cannot hold becomes `{ [TAG]: name, ... }`,
// which the worker's from_replica.py rebuilds.
import { describePath, type Fields, TAG } from '@troupe/protocol/codec/forms';
import { elementCount, isTensor, type Tensor } from '@troupe/protocol/codec/tensor';
import type { Body } from './channel.js';

/** Above what a request may bring, and within Python's limit on recursion. */
const MAX_DEPTH = 300;
/** Native code may need its arrays aligned. */
const ALIGNMENT = 16;

export interface Flattened {
  value: unknown;
  tagged: boolean;
  body: Body;
}

/** `name` stands for the value in an error's path. */
export function toPython(value: unknown, name: string): Flattened {
  const flattener = new Flattener(name);
  return { value: flattener.visit(value), tagged: flattener.tagged, body: flattener.body };
}

class Flattener {
  tagged = false;
  readonly body: Body = { length: 0, parts: [] };
  readonly #path: (string | number)[] = [];

  constructor(private readonly name: string) {}

  visit(value: unknown): unknown {
    switch (typeof value) {
      case 'number':
        if (Object.is(value, -0)) return this.#tag('number', { value: '-0' });
        // A larger one is rounded already, and as an `int` it would come back as a BigInt.
        return Math.abs(value) <= 2 ** 53 ? value : this.#tag('number', { value: String(value) });
      case 'bigint':
        return this.#tag('bigint', { value: value.toString(16) });
      case 'function':
      case 'symbol':
        throw this.#refuse(`a ${typeof value}`);
      case 'object':
        return value === null ? null : this.#object(value);
      default:
        return value ?? null;
    }
  }

  #child(step: string | number, value: unknown): unknown {
    if (this.#path.push(step) > MAX_DEPTH) {
      throw this.#refuse(`a cycle, or nesting over ${MAX_DEPTH} deep,`);
    }
    const form = this.visit(value);
    this.#path.pop();
    return form;
  }

  #object(value: object): unknown {
    if (Array.isArray(value)) return value.map((item, index) => this.#child(index, item));
    if (isTensor(value)) return this.#tensor(value);
    if (Object.getPrototypeOf(value) === Object.prototype) return this.#dict(Object.entries(value));
    if (ArrayBuffer.isView(value)) return this.#view(value);
    if (value instanceof ArrayBuffer) return this.#view(new Uint8Array(value));
    if (value instanceof Date) {
      if (Number.isNaN(value.getTime())) throw this.#refuse('an invalid Date');
      return this.#tag('date', { value: value.getTime() });
    }
    if (value instanceof Set) return this.#object([...value]);
    if (value instanceof Map) return this.#dict([...value]);
    if (value instanceof URL) return value.href;
    const kind = Object.prototype.toString.call(value).slice('[object '.length, -1);
    if (kind === 'Blob' || kind === 'File') return this.#tag('bytes', this.#attach(value as Blob));
    if (kind !== 'Object') throw this.#refuse(`a ${kind}`);
    if (Symbol.asyncIterator in value) throw this.#refuse('a stream');
    return this.#dict(Object.entries(value));
  }

  #dict(entries: [unknown, unknown][]): Fields {
    let hasTag = false;
    for (const entry of entries) {
      const [key, item] = entry;
      if (typeof key !== 'string') throw this.#refuse('a Map with keys that are not text');
      hasTag ||= key === TAG;
      entry[1] = this.#child(key, item);
    }
    return hasTag ? this.#tag('entries', { value: entries }) : Object.fromEntries(entries);
  }

  #view(view: ArrayBufferView): Fields {
    if (view instanceof Uint8Array || view instanceof DataView) {
      return this.#tag('bytes', this.#attach(view));
    }
    // From BigInt64Array to int64, and from Uint8ClampedArray to uint8.
    const kind: string = Reflect.get(view, Symbol.toStringTag);
    const type = kind.replace(/Big|Clamped|Array/g, '').toLowerCase();
    return this.#tag('tensor', { type, dims: [-1], ...this.#attach(view) });
  }

  #tensor({ type, dims, data }: Tensor): Fields {
    const isShape = dims.every((length) => Number.isSafeInteger(length) && length >= 0);
    if (!isShape || elementCount(dims) !== data.length) {
      throw this.#refuse(`a tensor of ${data.length} elements with dims [${dims.join(', ')}]`);
    }
    if (!Array.isArray(data)) return this.#tag('tensor', { type, dims, ...this.#attach(data) });
    if (data.some((item) => typeof item !== 'string')) {
      throw this.#refuse('a string tensor with items that are not text');
    }
    return this.#tag('tensor', { type, dims, value: data });
  }

  #attach(data: ArrayBufferView | Blob): Fields {
    const { body } = this;
    const start = Math.ceil(body.length / ALIGNMENT) * ALIGNMENT;
    const isView = ArrayBuffer.isView(data);
    const source = isView ? new Uint8Array(data.buffer, data.byteOffset, data.byteLength) : data;
    body.parts.push({ start, source });
    body.length = start + (isView ? data.byteLength : data.size);
    return { start, end: body.length };
  }

  #tag(name: string, fields: Fields): Fields {
    this.tagged = true;
    return { [TAG]: name, ...fields };
  }

  #refuse(what: string): TypeError {
    const where = this.name + describePath(this.#path);
    return new TypeError(`Cannot send ${what} to Python (at ${where}).`);
  }
}
