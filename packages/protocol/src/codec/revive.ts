// Turns forms back into values. forms.ts makes them.
import { type Fields, TAG, type Tagged, VIEWS } from './forms.js';

const ERRORS = { TypeError, RangeError, SyntaxError, ReferenceError, EvalError, URIError };

type Revive = (form: unknown) => unknown;

/** Uses up the form: its plain objects become the value's. */
export function revive(form: unknown): unknown {
  return typeof form === 'object' && form !== null ? reviveObject(form, revive) : form;
}

/** As `revive`, but a form in two places gives one value, and those in `bare` get no prototype. */
export function reviveWithIdentities(root: unknown, bare: ReadonlySet<object>): unknown {
  const values = new Map<object, unknown>();
  function reviveOnce(form: unknown): unknown {
    if (typeof form !== 'object' || form === null) return form;
    if (!values.has(form)) {
      const value = reviveObject(form, reviveOnce);
      values.set(form, bare.has(form) ? Object.setPrototypeOf(value, null) : value);
    }
    return values.get(form);
  }
  return reviveOnce(root);
}

function reviveObject(form: object, inner: Revive): unknown {
  if (Array.isArray(form)) return form.map(inner);
  if (TAG in form) return reviveTagged(form as Tagged, inner);
  const fields = form as Fields;
  for (const key of Object.keys(fields)) fields[key] = inner(fields[key]);
  return fields;
}

/** A copy, because the received bytes may be unaligned and pin a far larger buffer. */
function ownBuffer(bytes: unknown): ArrayBuffer {
  // A number in their place would be taken for a length, and allocated.
  if (!(bytes instanceof Uint8Array)) throw new TypeError('A value lacks its bytes.');
  return new Uint8Array(bytes).buffer;
}

function reviveTagged({ [TAG]: name, value }: Tagged, inner: Revive): unknown {
  switch (name) {
    case 'utf16':
      return Buffer.from(ownBuffer(value)).toString('utf16le');
    case '-0':
      return -0;
    case 'BigInt':
      return BigInt(value as string);
    case 'Array':
      return inner(value);
    case 'Object':
      return Object.fromEntries(inner(value) as [string, unknown][]);
    case 'Buffer':
      return Buffer.from(ownBuffer(value));
    case 'ArrayBuffer':
      return ownBuffer(value);
    case 'Date':
      return new Date(value as number);
    case 'Map':
      return new Map(inner(value) as [unknown, unknown][]);
    case 'Set':
      return new Set(inner(value) as unknown[]);
    case 'URL':
      return new URL(value as string);
    case 'URLSearchParams':
      return new URLSearchParams(value as string);
    case 'Headers':
      return new Headers(value as [string, string][]);
    case 'RegExp':
      return new RegExp(...(value as [string, string]));
    case 'Error':
      return reviveError(inner(value) as Fields);
    case 'Blob':
    case 'File':
    case 'Request':
    case 'Response':
      return reviveWithBytes(name, value as WithBytes);
    default:
      if (!Object.hasOwn(VIEWS, name)) throw new TypeError(`A value has the unknown type ${name}.`);
      return new VIEWS[name as 'Uint8Array'](ownBuffer(value));
  }
}

type WithBytes = Pick<File, 'name' | 'type' | 'lastModified'> &
  ResponseInit & { url: string; method: string; bytes: Uint8Array<ArrayBuffer> };

function reviveWithBytes(kind: string, { bytes, ...fields }: WithBytes): unknown {
  if (kind === 'Blob') return new Blob([bytes], fields);
  if (kind === 'File') return new File([bytes], fields.name, fields);
  if (kind === 'Response') return new Response(bytes, fields);
  return new Request(fields.url, { ...fields, body: bytes });
}

export function reviveError({ name, message, stack, cause, ...own }: Fields): Error {
  const type = Object.hasOwn(ERRORS, name as string) ? ERRORS[name as 'TypeError'] : Error;
  const error = new type(message as string, cause === undefined ? undefined : { cause });
  if (error.name !== name) Object.defineProperty(error, 'name', { value: name, writable: true });
  return Object.assign(error, own, { stack });
}
