// Writes an actor's state as JSON, and loses nothing. JSON stays as it is, and any other value
// becomes `{ "$type": name, "value": ... }`. Backups hold this: add types, and never change one.
import { toBase64 } from '@troupe/controller/actors/messages';

export const TYPE = '$type';

/** The steps from the state's JSON to a value within it. */
export type Path = (string | number)[];

export interface StateJson {
  state: unknown;
  /** For each object that is in several places, the paths of them all. Each is written in full. */
  same?: Path[][];
  /** The objects that have no prototype. */
  bare?: Path[];
}

/** A path as a chain, since a list for each object would take depth times as much memory. */
type Place = { parent: Place; step: Path[number] } | undefined;

const at = (parent: Place, step: Path[number]): Place => ({ parent, step });

function pathTo(place: Place): Path {
  const steps: Path = [];
  for (let link = place; link; link = link.parent) steps.push(link.step);
  return steps.reverse();
}

const typed = (type: string, value?: unknown): object => ({ [TYPE]: type, value });

/** `state` is as `decodeState` gives it, so it holds no cycle and no instance of a user's class. */
export async function stateToJson(state: unknown): Promise<StateJson> {
  const writer = new Writer();
  const json = writer.write(state, undefined);
  await Promise.all(writer.reads);
  const same = [...writer.repeated].map(({ places }) => places.map(pathTo));
  const bare = writer.bare.map(pathTo);
  return { state: json, ...(same.length > 0 && { same }), ...(bare.length > 0 && { bare }) };
}

interface Written {
  json: object;
  places: Place[];
}

class Writer {
  readonly repeated = new Set<Written>();
  readonly bare: Place[] = [];
  readonly reads: Promise<void>[] = [];
  readonly #written = new Map<object, Written>();

  write(value: unknown, place: Place): unknown {
    if (value === undefined) return typed('undefined');
    if (typeof value === 'bigint') return typed('BigInt', String(value));
    if (Object.is(value, -0)) return typed('Number', '-0');
    if (typeof value === 'number' && !Number.isFinite(value)) return typed('Number', String(value));
    if (typeof value !== 'object' || value === null) return value;

    const known = this.#written.get(value);
    if (known) {
      known.places.push(place);
      this.repeated.add(known);
      return known.json;
    }
    if (Object.getPrototypeOf(value) === null) this.bare.push(place);
    const json = this.#object(value, place);
    this.#written.set(value, { json, places: [place] });
    return json;
  }

  #object(value: object, place: Place): object {
    if (Array.isArray(value)) return this.#items(value, place);
    const prototype = Object.getPrototypeOf(value);
    if (prototype !== Object.prototype && prototype !== null) return this.#instance(value, place);
    if (!Object.hasOwn(value, TYPE)) return this.#fields(value, place);
    return typed('Object', this.#fields(value, at(place, 'value')));
  }

  #items(items: unknown[], place: Place): unknown[] {
    return items.map((item, index) => this.write(item, at(place, index)));
  }

  #fields(fields: object, place: Place): object {
    const entries = Object.entries(fields);
    return Object.fromEntries(
      entries.map(([key, item]) => [key, this.write(item, at(place, key))]),
    );
  }

  #instance(value: object, place: Place): object {
    const inside = at(place, 'value');
    if (Buffer.isBuffer(value)) return typed('Buffer', toBase64(value));
    if (ArrayBuffer.isView(value)) return typed(value.constructor.name, toBase64(value));
    if (value instanceof ArrayBuffer) return typed('ArrayBuffer', toBase64(new DataView(value)));
    if (value instanceof Date) return typed('Date', value.toJSON());
    if (value instanceof Map) return typed('Map', this.#items([...value], inside));
    if (value instanceof Set) return typed('Set', this.#items([...value], inside));
    if (value instanceof RegExp) return typed('RegExp', [value.source, value.flags]);
    if (value instanceof URL) return typed('URL', value.href);
    if (value instanceof URLSearchParams) return typed('URLSearchParams', String(value));
    if (value instanceof Headers) return typed('Headers', [...value]);
    if (value instanceof Blob) return this.#blob(value);
    if (!(value instanceof Error)) throw new TypeError('It holds a value of an unknown type.');
    const { name, message, stack, cause } = value;
    const fields = { ...value, name, message, stack, ...(cause !== undefined && { cause }) };
    return typed('Error', this.#fields(fields, inside));
  }

  #blob(blob: Blob): object {
    const { type, name, lastModified } = blob as File;
    const fields = { type, name, lastModified, bytes: '' };
    const read = async (): Promise<void> => {
      fields.bytes = toBase64(new DataView(await blob.arrayBuffer()));
    };
    this.reads.push(read());
    return typed(blob instanceof File ? 'File' : 'Blob', fields);
  }
}
