import { Packr } from 'msgpackr';
import { flatten, type PendingRead } from './forms.js';
import { revive } from './revive.js';

/** The layouts of an encoded value: whether its form is the value itself, or has tags. */
export const PLAIN = 1;
export const TAGGED = 2;

// No records and no extensions: both keep state that two processes would have to agree on.
const packr = new Packr({ useRecords: false, mapsAsObjects: true, variableMapSize: true });

/** Packs plain data: JSON values, `undefined` and bytes. The result is a view of a shared buffer. */
export function packPlain(value: unknown): Buffer {
  return packr.pack(value);
}

export function unpackPlain(bytes: Uint8Array): unknown {
  return packr.unpack(bytes);
}

/**
 * Encodes a value so that it keeps its types. The result is a promise only if the value holds
 * something that must be read first: a `Blob`, or a `Request` or `Response` no deeper than
 * `bodyDepth`, which is 1 for an argument list.
 */
export function encodeValue(value: unknown, bodyDepth = 0): Uint8Array | Promise<Uint8Array> {
  const reads: PendingRead[] = [];
  const form = flatten(value, reads, bodyDepth);
  const finish = (): Uint8Array => packPlain([Object.is(form, value) ? PLAIN : TAGGED, form]);
  return reads.length === 0 ? finish() : Promise.all(reads.map((read) => read())).then(finish);
}

export function decodeValue(bytes: Uint8Array): unknown {
  const [layout, form] = unpackPlain(bytes) as [number, unknown];
  return layout === PLAIN ? form : revive(form);
}
