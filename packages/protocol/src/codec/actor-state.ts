// Where an actor's state lies in the store, and in what form. docs/actors.md describes both.

import { messageOf } from '@troupe/shared/errors/thrown';
import { encodeValue, PLAIN, packPlain, TAGGED, unpackPlain } from './codec.js';
import { flatten, Identities, type PendingRead } from './forms.js';
import { addTable, applyTable, needsTable } from './identities.js';
import { revive, reviveWithIdentities } from './revive.js';

/** The first byte of a record. Add a version whenever an older Troupe could misread the rest. */
const FORMAT_VERSION = 1;
/** Only for a state that is an array and needs a table, since Troupe 0.1 has no tag for arrays. */
const TAGGED_ARRAY_VERSION = 3;
/** In MessagePack, the start of a list of two: here the layout and the form. */
const PAIR = 0x92;
/** State cannot hold a `Request` or `Response` at any depth: a body can be read only once. */
const NO_BODIES = -1;
export const MAX_STATE_BYTES = 1024 * 1024;
/** The table of a state's identities does not count towards its limit, but it is bounded too. */
export const MAX_RECORD_BYTES = 8 * MAX_STATE_BYTES;

export const ACTORS_PREFIX = 'actors/';

/** Every store key of an application's actors starts with this. A name has no slash. */
export function actorStatePrefix(application: string): string {
  return `${ACTORS_PREFIX}${application}/`;
}

/** At most 1,673 bytes, which lmdb takes: two names of 64, and three for each of a key's 512. */
export function actorStateKey(application: string, deployment: string, key: string): string {
  return `${actorStatePrefix(application)}${deployment}/${encodeURIComponent(key)}`;
}

/**
 * The lock that is held by whoever is next in line for a state's own lock. It cannot be the store
 * key of any state, since a slash in an actor's key is escaped.
 */
export function turnstileKey(stateKey: string): string {
  return `${stateKey}/next`;
}

/** The record is a buffer of its own, fit to keep. It is a promise only if the state has a `Blob`. */
export function encodeState(state: unknown): Buffer | Promise<Buffer> {
  const reads: PendingRead[] = [];
  const identities = new Identities();
  const form = flatten(state, reads, NO_BODIES, identities);
  function finish(): Buffer {
    if (!needsTable(identities)) {
      return toRecord(FORMAT_VERSION, Object.is(form, state) ? PLAIN : TAGGED, form);
    }
    const version = Array.isArray(form) ? TAGGED_ARRAY_VERSION : FORMAT_VERSION;
    return toRecord(version, TAGGED, addTable(form as object, identities));
  }
  return reads.length === 0 ? finish() : Promise.all(reads.map((read) => read())).then(finish);
}

/** The size that `MAX_STATE_BYTES` limits. A record that is over it is measured without its table. */
export async function countedBytes(state: unknown, record: Uint8Array): Promise<number> {
  if (record.length <= MAX_STATE_BYTES || record.length > MAX_RECORD_BYTES) return record.length;
  return 1 + (await encodeValue(state, NO_BODIES)).length;
}

/** Differs whenever what would be stored of `value` does, but for the content of a `Blob`. */
export function fingerprintOf(value: unknown): string {
  return packPlain(flatten(value, [], NO_BODIES)).toString('latin1');
}

function toRecord(version: number, layout: number, form: unknown): Buffer {
  const encoded = packPlain([layout, form]);
  const record = Buffer.allocUnsafeSlow(1 + encoded.length);
  record[0] = version;
  record.set(encoded, 1);
  return record;
}

/** The state shares no memory with the record, so changing it in place leaves the record whole. */
export function decodeState(record: Uint8Array): unknown {
  const [version, start, layout] = record;
  if (version !== FORMAT_VERSION && version !== TAGGED_ARRAY_VERSION) {
    throw new Error(
      `The stored state has format version ${version ?? 'none'}, and this Troupe reads only ` +
        `versions ${FORMAT_VERSION} and ${TAGGED_ARRAY_VERSION}. It is left as it is: run the ` +
        'Troupe that wrote it.',
    );
  }
  try {
    // Other MessagePack could be read as `undefined`, which would count as a deletion.
    if (start !== PAIR || (layout !== PLAIN && layout !== TAGGED)) {
      throw new Error('it is not an encoded value.');
    }
    const [, form] = unpackPlain(Buffer.from(record.subarray(1))) as [number, unknown];
    if (layout === PLAIN) return form;
    const bare = applyTable(form);
    return bare ? reviveWithIdentities(form, bare) : revive(form);
  } catch (error) {
    throw new Error(`The stored state is damaged, and is left as it is: ${messageOf(error)}`);
  }
}
