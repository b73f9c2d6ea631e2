import { decodeValue, encodeValue } from '@troupe/protocol/codec/codec';
import type { Locals } from '@troupe/sdk/scope';
import { messageOf } from '@troupe/shared/errors/thrown';

const MAX_LOCALS_BYTES = 16 * 1024;

/** A copy of `locals` that can cross to another process. Empty ones need none. */
export function packLocals(locals: Locals): Uint8Array | undefined {
  if (Object.keys(locals).length === 0) return undefined;
  const packed = encode(locals);
  if (packed.length <= MAX_LOCALS_BYTES) return packed;
  throw new RangeError(
    `context().locals takes ${packed.length} bytes, over its limit of ${MAX_LOCALS_BYTES}. ` +
      'Keep an id there, and look the rest up.',
  );
}

export function unpackLocals(packed: Uint8Array | undefined): Locals {
  return packed ? (decodeValue(packed) as Locals) : {};
}

function encode(locals: Locals): Uint8Array {
  try {
    const packed = encodeValue(locals);
    if (packed instanceof Uint8Array) return packed;
    packed.catch(() => {});
    throw new TypeError('It holds a Blob or a File.');
  } catch (error) {
    throw new TypeError(`context().locals must be plain data. ${messageOf(error)}`);
  }
}
