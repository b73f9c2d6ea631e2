import { isUtf8 } from 'node:buffer';
import { takesWideIntegers, withWideIntegers } from '@troupe/protocol/codec/wide-integers';
import type { IoShape } from '@troupe/protocol/control/manifest';
import { usesOpenIo } from '@troupe/protocol/control/open-io';
import type { Allowance } from '../rpc/allowance.js';
import { quote, readJson, readUtf8 } from '../rpc/input-checks.js';
import { isTextShape, jsonTypeOf } from './shapes.js';

const BYTES_TYPE = 'application/octet-stream';
const JSON_TYPE = 'application/json';
const SNIFFED_BYTES = 128;

/** `serialized_bytes` come with no media type, so the input's shape has to suggest one. */
export function mediaTypeFor(bytes: Buffer, shape: IoShape | undefined): string {
  const start = bytes.toString('latin1', 0, SNIFFED_BYTES);
  if (shape?.kind === 'file') {
    const [only = BYTES_TYPE, second] = shape.types ?? [];
    return second || only.endsWith('*') ? BYTES_TYPE : only;
  }
  if (isTextShape(shape)) return 'text/plain';
  if (jsonTypeOf(shape) === 'binary') return BYTES_TYPE;
  const boundary = /^--([\w'()+,./:=? -]{1,70})\r\ncontent-/i.exec(start)?.[1];
  if (boundary) return `multipart/form-data; boundary="${boundary}"`;
  const opening = /^(?:\xef\xbb\xbf)?[ \t\r\n]*([{["])/.exec(start)?.[1];
  if (shape?.kind === 'table') return opening && opening !== '"' ? JSON_TYPE : 'text/csv';
  if (shape && (shape.kind !== 'json' || jsonTypeOf(shape))) return JSON_TYPE;
  if (!isUtf8(bytes)) return BYTES_TYPE;
  if (opening) return JSON_TYPE;
  if (!shape) return BYTES_TYPE;
  return /^\s*(-?\d[\d.e+-]*|true|false|null)\s*$/i.test(start) ? JSON_TYPE : 'text/plain';
}

/** A whole request's bytes are read by the replica. A part's must be read here. */
export function readSerializedPart(
  bytes: Buffer,
  shape: IoShape | undefined,
  allowance: Allowance,
  name: string,
): unknown {
  const subject = `The part ${quote(name)}`;
  const type = mediaTypeFor(bytes, shape);
  if (shape?.kind === 'file' || (type !== JSON_TYPE && type !== 'text/plain')) {
    return new File([bytes], name, { type });
  }
  if (type === 'text/plain') return readUtf8(bytes, 0, bytes.length, subject);
  const read = (exact: boolean): unknown => readJson(bytes, allowance, subject, { exact });
  if (shape?.kind === 'tensor' && shape.type) return read(takesWideIntegers(shape));
  return shape && usesOpenIo(shape)
    ? withWideIntegers(read(false), read(true), shape)
    : read(false);
}
