// A frame is a version byte, the length of its index, the index, and then the bodies. The index is
// one msgpack array: each message, followed by the length of its body.

import { EMPTY_BODY } from '@troupe/protocol/call/query';
import { packPlain, unpackPlain } from '@troupe/protocol/codec/codec';
import { WIRE_VERSION } from '@troupe/protocol/version';

/** Node.js cannot write a larger buffer to a socket in one go. */
export const MAX_FRAME_BYTES = 2 ** 31 - 1;
const PREFIX_BYTES = 5;
/** Below this, copying a body beside its neighbours costs less than writing it by itself. */
const COPY_BELOW_BYTES = 16 * 1024;

export function packFrame(index: unknown[], bodies: Uint8Array[]): Uint8Array[] {
  const packed = packPlain(index);
  const prefix = Buffer.allocUnsafe(PREFIX_BYTES);
  prefix[0] = WIRE_VERSION;
  prefix.writeUInt32LE(packed.length, 1);

  const parts: Uint8Array[] = [];
  let small: Uint8Array[] = [prefix, packed];
  for (const body of bodies) {
    if (body.length < COPY_BELOW_BYTES) {
      small.push(body);
      continue;
    }
    if (small.length > 0) parts.push(Buffer.concat(small));
    parts.push(body);
    small = [];
  }
  if (small.length > 0) parts.push(Buffer.concat(small));
  return parts;
}

/** Stops early if `deliver` returns false. Throws on reaching anything malformed. */
export function unpackFrame(
  frame: Buffer,
  deliver: (message: unknown, body: Uint8Array) => boolean,
): void {
  if (frame[0] !== WIRE_VERSION) {
    throw new Error(`A peer speaks wire version ${frame[0]}, and this Troupe ${WIRE_VERSION}.`);
  }
  let at = PREFIX_BYTES + frame.readUInt32LE(1);
  const index = unpackPlain(frame.subarray(PREFIX_BYTES, at));
  if (!Array.isArray(index)) throw new Error('A frame has no index.');
  for (let entry = 0; entry < index.length; entry += 2) {
    const length: number = index[entry + 1];
    if (!Number.isInteger(length) || length < 0 || at + length > frame.length) {
      throw new Error("A frame's index does not fit its bodies.");
    }
    const body = length === 0 ? EMPTY_BODY : frame.subarray(at, at + length);
    at += length;
    if (!deliver(index[entry], body)) return;
  }
}
