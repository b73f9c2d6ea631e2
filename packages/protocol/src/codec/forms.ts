// Turns values into forms: plain data that msgpack carries faithfully. Whatever is not plain
// becomes `{ [TAG]: name, value }`. Actor state is stored this way: add tags, and never change one.
import { MAX_NESTING } from '../call/query.js';
import { isTensor } from './tensor.js';

export const TAG = '\0';
/** A body at the nesting limit must still fit inside an argument list and a few wrappers. */
export const MAX_DEPTH = MAX_NESTING * 2;
const MAX_STEPS_SHOWN = 12;
/** Keys that msgpackr would rename or act on, and our own. */
const AWKWARD_KEYS = new Set([TAG, '__proto__', 'constructor', 'toJSON', 'hasOwnProperty']);

export const VIEWS = {
  Int8Array,
  Uint8Array,
  Uint8ClampedArray,
  Int16Array,
  Uint16Array,
  Int32Array,
  Uint32Array,
  Float32Array,
  Float64Array,
  BigInt64Array,
  BigUint64Array,
  DataView,
};

export type Fields = Record<string, unknown>;
export type Tagged = { [TAG]: string; value: unknown };
export type PendingRead = () => Promise<void>;

/** What `flatten` learns of a value's objects, when it is asked to. */
export class Identities {
  /** The one form of each object, which then stands in all of that object's places. */
  readonly #forms = new Map<object, object>();
  /** The forms of the objects that have no prototype. */
  readonly bare = new Set<object>();
  /** Some object is in more than one place. */
  repeats = false;

  unify(value: object, form: object): object {
    const first = this.#forms.get(value);
    if (first) {
      this.repeats = true;
      return first;
    }
    this.#forms.set(value, form);
    if (form !== value && Object.getPrototypeOf(value) === null) this.bare.add(form);
    return form;
  }
}

export const tagged = (name: string, value: unknown): Tagged => ({ [TAG]: name, value });

/** Returns the value itself, not a copy, when it is plain all through. */
export function flatten(
  value: unknown,
  reads: PendingRead[],
  bodyDepth: number,
  identities?: Identities,
): unknown {
  return new Flattener(reads, bodyDepth, identities).visit(value);
}

/** Such as `.items[2].owner`. */
export function describePath(path: readonly (string | number)[]): string {
  const steps = path.slice(0, MAX_STEPS_SHOWN);
  return steps.map((step) => (typeof step === 'number' ? `[${step}]` : `.${step}`)).join('');
}

class Flattener {
  readonly #ancestors: object[] = [];
  readonly #path: (string | number)[] = [];

  constructor(
    private readonly reads: PendingRead[],
    private readonly bodyDepth: number,
    private readonly identities: Identities | undefined,
  ) {}

  visit(value: unknown): unknown {
    switch (typeof value) {
      case 'string':
        // A token stream can cut a surrogate pair in two, which UTF-8 cannot carry.
        return value.isWellFormed() ? value : tagged('utf16', Buffer.from(value, 'utf16le'));
      case 'number':
        return Object.is(value, -0) ? tagged('-0', 0) : value;
      case 'bigint':
        return tagged('BigInt', value.toString());
      case 'function':
      case 'symbol':
        throw this.#refuse(`a ${typeof value}`);
      case 'object':
        return value === null ? null : this.#enter(value);
      default:
        return value;
    }
  }

  #enter(value: object): unknown {
    if (this.#ancestors.includes(value)) throw this.#refuse('a cycle (circular reference)');
    if (this.#ancestors.length >= MAX_DEPTH) throw this.#refuse(`nesting over ${MAX_DEPTH} deep`);
    this.#ancestors.push(value);
    const form = Array.isArray(value)
      ? this.#array(value)
      : Object.getPrototypeOf(value) === Object.prototype
        ? this.#fields(value as Fields)
        : this.#instance(value);
    this.#ancestors.pop();
    return this.identities ? this.identities.unify(value, form) : form;
  }

  #child(step: string | number, value: unknown): unknown {
    this.#path.push(step);
    const form = this.visit(value);
    this.#path.pop();
    return form;
  }

  #array(items: unknown[]): unknown[] {
    let form = items;
    for (let index = 0; index < items.length; index++) {
      const item = this.#child(index, items[index]);
      if (Object.is(item, items[index])) continue;
      if (form === items) form = Array.from(items);
      form[index] = item;
    }
    return form;
  }

  #fields(fields: Fields): object {
    const keys = Object.keys(fields);
    if (keys.some((key) => AWKWARD_KEYS.has(key) || !key.isWellFormed())) {
      const entries = keys.map((key) => [this.visit(key), this.#child(key, fields[key])]);
      return tagged('Object', entries);
    }
    let form = fields;
    for (const key of keys) {
      const original = fields[key];
      const field = this.#child(key, original);
      if (Object.is(field, original)) continue;
      if (form === fields) form = { ...fields };
      form[key] = field;
    }
    return form;
  }

  #instance(value: object): object {
    if (ArrayBuffer.isView(value)) {
      const name = Buffer.isBuffer(value) ? 'Buffer' : Reflect.get(value, Symbol.toStringTag);
      if (name !== 'Buffer' && !(name in VIEWS)) throw this.#refuse(`a ${name}`);
      return tagged(name, Buffer.from(value.buffer, value.byteOffset, value.byteLength));
    }
    if (value instanceof ArrayBuffer) return tagged('ArrayBuffer', Buffer.from(value));
    if (value instanceof Date) return tagged('Date', value.getTime());
    if (value instanceof Map) return tagged('Map', this.#array([...value]));
    if (value instanceof Set) return tagged('Set', this.#array([...value]));
    if (value instanceof URL) return tagged('URL', value.href);
    if (value instanceof RegExp) return tagged('RegExp', [value.source, value.flags]);
    if (value instanceof Error) return this.#error(value);
    if (isTensor(value))
      return this.#fields({ type: value.type, dims: value.dims, data: value.data });
    // By tag, because naming the global `Request` loads all of fetch.
    const kind: unknown = Reflect.get(value, Symbol.toStringTag);
    if (kind === 'Blob' || kind === 'File') {
      const { type, name, lastModified } = value as File;
      return this.#withBytes(kind, value as Blob, { type, name, lastModified });
    }
    if (kind === 'Request' || kind === 'Response') return this.#message(kind, value as Request);
    if (kind === 'Headers') return tagged(kind, [...(value as Headers)]);
    if (kind === 'URLSearchParams') return tagged(kind, String(value));
    if (Symbol.asyncIterator in value || kind === 'Generator')
      throw this.#refuse('a nested stream');
    if (kind === 'Promise' || kind === 'WeakMap' || kind === 'WeakSet') {
      throw this.#refuse(`a ${kind}`);
    }
    return this.#fields({ ...value });
  }

  #error(error: Error): Tagged {
    const { name, message, stack, cause } = error;
    const fields = { ...error, name, message, stack, ...(cause === undefined ? {} : { cause }) };
    return tagged('Error', this.#fields(fields));
  }

  #message(kind: string, message: Request | Response): Tagged {
    if (this.#path.length > this.bodyDepth) throw this.#refuse(`a ${kind} below the top level`);
    const { url, method, status, statusText } = message as Request & Response;
    const fields = { url, method, status, statusText, headers: [...message.headers] };
    return message.body ? this.#withBytes(kind, message, fields) : tagged(kind, fields);
  }

  #withBytes(kind: string, source: Pick<Blob, 'arrayBuffer'>, fields: Fields): Tagged {
    this.reads.push(async () => {
      fields.bytes = Buffer.from(await source.arrayBuffer());
    });
    return tagged(kind, fields);
  }

  #refuse(what: string): TypeError {
    const where = this.#path.length > 0 ? ` (at ${describePath(this.#path)})` : '';
    return new TypeError(`Cannot send ${what} to another process${where}.`);
  }
}
