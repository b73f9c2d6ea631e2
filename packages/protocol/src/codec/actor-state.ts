// Where an actor's state lies in the store, and in what form. docs/actors.md describes both.

import { messageOf } from '@troupe/shared/errors/thrown';
import { decodeValue, encodeValue } from './codec.js';

/** The first byte of every record. Change it whenever an older Troupe could misread the rest. */
const FORMAT_VERSION = 1;
/** A list of two, whose first item is the codec's layout. */
const STARTS_OF_VALUE = ['9201', '9202'];
export const MAX_STATE_BYTES = 1024 * 1024;

/** Every store key of an application's actors starts with this. A name has no slash. */
export function actorStatePrefix(application: string): string {
  return `actors/${application}/`;
}

/** At most 1,673 bytes, which lmdb takes: two names of 64, and three for each of a key's 512. */
export function actorStateKey(application: string, deployment: string, key: string): string {
  return `${actorStatePrefix(application)}${deployment}/${encodeURIComponent(key)}`;
}

/** The record is a buffer of its own, fit to keep. It is a promise only if the state has a `Blob`. */
export function encodeState(state: unknown): Buffer | Promise<Buffer> {
  const encoded = encodeValue(state, -1);
  return encoded instanceof Promise ? encoded.then(toRecord) : toRecord(encoded);
}

function toRecord(encoded: Uint8Array): Buffer {
  const record = Buffer.allocUnsafeSlow(1 + encoded.length);
  record[0] = FORMAT_VERSION;
  record.set(encoded, 1);
  return record;
}

/** The state shares no memory with the record, so changing it in place leaves the record whole. */
export function decodeState(record: Uint8Array): unknown {
  const [version] = record;
  if (version !== FORMAT_VERSION) {
    throw new Error(
      `The stored state has format version ${version ?? 'none'}, and this Troupe reads only ` +
        `version ${FORMAT_VERSION}. It is left as it is: run the Troupe that wrote it.`,
    );
  }
  try {
    // The codec trusts its input, and would take other MessagePack for `undefined`: a deletion.
    if (!STARTS_OF_VALUE.includes(Buffer.from(record.subarray(1, 3)).toString('hex'))) {
      throw new Error('it is not an encoded value.');
    }
    return decodeValue(Buffer.from(record.subarray(1)));
  } catch (error) {
    throw new Error(`The stored state is damaged, and is left as it is: ${messageOf(error)}`);
  }
}
