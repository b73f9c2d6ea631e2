import type { TensorType } from '@troupe/protocol/codec/tensor';
import type { ApiManifest, IoShape } from '@troupe/protocol/control/manifest';
import type { ListType } from './content.js';

/** The type that a JSON schema gives its whole value, if it gives exactly one. */
export function jsonTypeOf(shape: IoShape | undefined): string | undefined {
  if (shape?.kind !== 'json' || typeof shape.jsonSchema?.type !== 'string') return undefined;
  return shape.jsonSchema.format === 'binary' ? 'binary' : shape.jsonSchema.type;
}

export function isTextShape(shape: IoShape | undefined): boolean {
  return jsonTypeOf(shape) === 'string';
}

/** `NDArray` has no type under 32 bits, so those travel in the next one that holds them exactly. */
export function listTypeOf(type: TensorType): ListType {
  if (type === 'int8' || type === 'int16') return 'int32';
  if (type === 'uint8' || type === 'uint16') return 'uint32';
  return type === 'float16' ? 'float32' : type;
}

export function fieldShape(shape: IoShape | undefined, name: string): IoShape | undefined {
  if (shape?.kind === 'fields')
    return Object.hasOwn(shape.fields, name) ? shape.fields[name] : undefined;
  const properties = (shape?.kind === 'json' && shape.jsonSchema?.properties) || {};
  if (!Object.hasOwn(properties, name)) return undefined;
  return { kind: 'json', jsonSchema: Reflect.get(properties, name) };
}

/** What a call gives at once. A job field's `output` is its result, and the call gives the `Job`. */
export function replyShape({ job, output }: ApiManifest): IoShape | undefined {
  return job ? { kind: 'json' } : output;
}

/** A generator's output describes each chunk. This is the shape of them all, collected. */
export function collectedShape(chunk: IoShape | undefined): IoShape | undefined {
  const isJoined = chunk?.kind === 'file' || isTextShape(chunk);
  return isJoined || !chunk ? chunk : { kind: 'json' };
}
