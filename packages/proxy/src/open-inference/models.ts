import { ServeError } from '@troupe/shared/errors';
import type { ApiManifest, IoShape, Surface } from '@troupe/shared/manifest';
import { quote } from '../rpc/input-checks.js';
import { DATATYPES } from './datatypes.js';

export type TensorShapes = ReadonlyMap<string, Extract<IoShape, { kind: 'tensor' }>>;

export interface Signature {
  inputs: TensorShapes;
  outputs: TensorShapes;
}

interface Ingress {
  application: string;
  surface: Surface;
}

/** An `api` field whose input and output are `io.fields` of tensors. */
export interface Model<Route> extends Signature {
  /** `<application>.<field>`. */
  fullName: string;
  method: string;
  route: Route;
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
  return inputs && outputs && !api.streams ? { inputs, outputs } : undefined;
}

function modelsOf<Route extends Ingress>(route: Route): Model<Route>[] {
  return route.surface.apis.flatMap((api) => {
    const signature = signatureOf(api);
    const fullName = `${route.application}.${api.name}`;
    return signature ? [{ ...signature, fullName, method: api.name, route }] : [];
  });
}

export function findModel<Route extends Ingress>(
  routes: readonly Route[],
  name: string,
): Model<Route> {
  const models = routes.flatMap(modelsOf);
  const matches = models.filter((model) => model.method === name);
  const model =
    models.find(({ fullName }) => fullName === name) ?? (matches.length === 1 && matches[0]);
  if (model) return model;
  const names = (matches.length > 1 ? matches : models).map(({ fullName }) => fullName).join(', ');
  if (matches.length > 1) {
    throw new ServeError(404, `Several applications have a model ${quote(name)}. Use: ${names}.`);
  }
  throw new ServeError(
    404,
    `There is no model ${quote(name)}. A model is an api field whose input and output are ` +
      `io.fields of tensors. Models: ${names || 'none'}.`,
  );
}

export function modelMetadata(name: string, { inputs, outputs }: Signature): object {
  // The protocol cannot say "any rank", so a tensor without `dims` is shown as a vector.
  const describe = (shapes: TensorShapes): object[] =>
    Array.from(shapes, ([name, { type, dims = [-1] }]) => ({
      name,
      datatype: DATATYPES[type],
      shape: dims,
    }));
  return { name, platform: 'troupe', inputs: describe(inputs), outputs: describe(outputs) };
}
