// BentoML's messages as an independent library encodes them from our .proto.
import { fileURLToPath } from 'node:url';
import { loadSync } from '@grpc/proto-loader';

const asset = (name: string) => fileURLToPath(new URL(`../assets/${name}`, import.meta.url));

export const definition: any = loadSync([asset('bentoml.proto'), asset('health.proto')], {
  keepCase: true,
  longs: String,
  enums: String,
});

export const { Call, ServiceMetadata } = definition['bentoml.grpc.v1.BentoService'];

export const hex = (text: string) => Buffer.from(text.replaceAll(' ', ''), 'hex');

/** A JSON value as a `google.protobuf.Value`. */
export function toValue(json: unknown): object {
  if (json === null) return { nullValue: 'NULL_VALUE' };
  if (Array.isArray(json)) return { listValue: { values: json.map(toValue) } };
  if (typeof json === 'boolean') return { boolValue: json };
  if (typeof json !== 'object') return { [`${typeof json}Value`]: json };
  return { structValue: { fields: mapValues(json, toValue) } };
}

export function fromValue(value: any): any {
  if (value.listValue) return (value.listValue.values ?? []).map(fromValue);
  if (value.structValue) return mapValues(value.structValue.fields ?? {}, fromValue);
  return value.numberValue ?? value.stringValue ?? value.boolValue ?? null;
}

function mapValues(fields: object, map: (value: unknown) => unknown) {
  return Object.fromEntries(Object.entries(fields).map(([name, value]) => [name, map(value)]));
}
