import type { ApiManifest, IoShape } from '@troupe/protocol/control/manifest';
import type { Admission } from '../admission/admission.js';
import type { Gateway, Ingress } from '../gateway.js';
import { quote } from '../rpc/input-checks.js';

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
  /** It is a generator, so it answers a request any number of times. */
  decoupled: boolean;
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
  return inputs && outputs && !api.job ? { inputs, outputs } : undefined;
}

function modelsOf(ingress: Ingress): Model[] {
  return ingress.surface.apis.flatMap((api) => {
    const signature = signatureOf(api);
    const fullName = `${ingress.application}.${api.name}`;
    const decoupled = api.streams;
    return signature ? [{ ...signature, fullName, method: api.name, ingress, decoupled }] : [];
  });
}

/**
 * By its full name, or by its field's name where only one application has that. A decoupled model
 * does not count as a rival to an ordinary one, whose clients may be using the short name.
 */
export function lookUpModel(ingresses: readonly Ingress[], name: string): Model | undefined {
  const models = ingresses.flatMap(modelsOf);
  const namesakes = models.filter(({ method }) => method === name);
  const ordinary = namesakes.filter(({ decoupled }) => !decoupled);
  const [only, second] = ordinary.length > 0 ? ordinary : namesakes;
  return models.find(({ fullName }) => fullName === name) ?? (second ? undefined : only);
}

/** As `lookUpModel`, for a request that will run it. During a canary, it is that of one side. */
export function chooseModel(admission: Admission, name: string): Model | undefined {
  const { ingresses } = admission.gateway;
  const model = lookUpModel(ingresses, name) ?? lookUpModel(canariesOf(ingresses), name);
  const { split } = ingresses.find((one) => one.application === model?.ingress.application) ?? {};
  if (!model || !split) return model;
  const modelIn = (side: Ingress): Model | undefined => lookUpModel([side], model.fullName);
  return modelIn(admission.choose(split, (side) => modelIn(side)?.method));
}

function canariesOf(ingresses: readonly Ingress[]): Ingress[] {
  return ingresses.flatMap(({ split }) => split?.canary.ingress ?? []);
}

/** Throws an error that lists the models, if there is none of this name. */
export function modelNamed(gateway: Gateway, name: string): Model {
  const model = lookUpModel(gateway.ingresses, name);
  if (model) return model;
  throw gateway.notFound(whyNoModel(gateway.ingresses, name));
}

/** The `route` label of its requests, by any protocol. */
export function routeOf({ fullName }: Model): string {
  return `/v2/models/${fullName}/infer`;
}

export function whyOnlyStreamed({ fullName }: Model): string {
  return `${fullName} is a generator, and so a decoupled model. Call it with gRPC's ModelStreamInfer.`;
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
