// What the protocol says of the server and its models, over HTTP and gRPC alike.
import { installation } from '@troupe/shared/process/installation';
import type { Gateway } from '../gateway.js';
import { DATATYPES } from './datatypes.js';
import type { Model, Signature, TensorShapes } from './models.js';

export function serverMetadata(): object {
  return { name: 'troupe', version: installation().version, extensions: ['binary_tensor_data'] };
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

export function whyNotReady(
  { whyUnhealthy }: Gateway,
  name: string,
  { ingress: { ready, route } }: Model,
): string | undefined {
  if (ready && !whyUnhealthy && route.unavailable === undefined) return undefined;
  return `The model "${name}" is not ready. ${whyUnhealthy ?? ''}`.trim();
}
