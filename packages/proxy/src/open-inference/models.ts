import type { ApiManifest, IoShape } from '@troupe/protocol/control/manifest';
import type { Ingress } from '../gateway.js';
import { quote } from '../rpc/input-checks.js';
import { DATATYPES } from './datatypes.js';

export type TensorShapes = ReadonlyMap<string, Extract<IoShape, { kind: 'tensor' }>>;

export interface Signature {
  inputs: TensorShapes;
  outputs: TensorShapes;
}

/** An `api` field whose input and output are `io.fields` of tensors, and that is not a job. */
export interface Model extends Signature {
  /** `<application>.<field>`. */
  fullName: string;
  method: string;
  ingress: Ingress;
}

function tensorShapes(shape: IoShape | undefined): TensorShapes | undefined {
  if (shape?.kind !== 'fields') return undefined;
  const fields = Object.entries(shape.fields);
  const onlyTensors = fields.every(([, field]) => field.kind === 'tensor');
  return onlyTensors ? (new Map(fields) as TensorShapes) : undefined;
}

function signatureOf(api: ApiManifest): Signature | undefined {
  const inputs = tensorShapes(api.input);
  const outputs = tensorShapes(api.output);
  return inputs && outputs && !api.streams && !api.job ? { inputs, outputs } : undefined;
}

export function modelsOf(ingress: Ingress): Model[] {
  return ingress.surface.apis.flatMap((api) => {
    const signature = signatureOf(api);
    const fullName = `${ingress.application}.${api.name}`;
    return signature ? [{ ...signature, fullName, method: api.name, ingress }] : [];
  });
}

/** By its full name, or by its field's name where only one application has that. */
export function findModel(models: readonly Model[], name: string): Model | undefined {
  const [only, second] = models.filter(({ method }) => method === name);
  return models.find(({ fullName }) => fullName === name) ?? (second ? undefined : only);
}

export function whyNoModel(ingresses: readonly Ingress[], name: string): string {
  const models = ingresses.flatMap(modelsOf);
  const list = (some: readonly Model[]): string => some.map(({ fullName }) => fullName).join(', ');
  const rivals = list(models.filter(({ method }) => method === name));
  if (rivals) return `Several applications have a model ${quote(name)}. Use one of: ${rivals}.`;
  for (const { application, jobNames, rootPath } of ingresses) {
    const field = [...jobNames].find((each) => name === each || name === `${application}.${each}`);
    if (field === undefined) continue;
    return (
      `${quote(name)} is a job, and this protocol has no way to give a result later. ` +
      `Submit it with POST ${rootPath}/${field}.`
    );
  }
  return (
    `There is no model ${quote(name)}. A model is an api field whose input and output are ` +
    `io.fields of tensors. Models: ${list(models) || 'none'}.`
  );
}

export function modelMetadata(name: string, { inputs, outputs }: Signature): object {
  // The protocol cannot say "any rank" or "any type", so such a tensor is shown as a vector, or FP64.
  const describe = (shapes: TensorShapes): object[] =>
    Array.from(shapes, ([name, { type = 'float64', dims = [-1] }]) => ({
      name,
      datatype: DATATYPES[type],
      shape: dims,
    }));
  return { name, platform: 'troupe', inputs: describe(inputs), outputs: describe(outputs) };
}
