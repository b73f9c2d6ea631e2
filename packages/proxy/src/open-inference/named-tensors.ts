// Holds the tensors that a request names to its model's signature, over HTTP and gRPC alike.
import type { Tensor, TensorType } from '@troupe/protocol/codec/tensor';
import { invalidInput, quote } from '../rpc/input-checks.js';
import { DATATYPES, typeOfDatatype } from './datatypes.js';
import type { TensorShapes } from './models.js';

/** Refused and not ignored, because each changes what the answer should be. */
const UNSUPPORTED_PARAMETERS = ['shared_memory_region', 'classification'];

export interface Named {
  name?: unknown;
  datatype?: unknown;
  parameters: Record<string, unknown>;
}

/** `read` gives an input's tensor, once its name and datatype are known to be right. */
export function checkInputs<Input extends Named>(
  given: readonly Input[],
  shapes: TensorShapes,
  read: (input: Input, type: TensorType, subject: string) => Tensor,
): Record<string, Tensor> {
  const inputs = byName(given, 'input', shapes);
  const missing = [...shapes.keys()].filter((name) => !inputs.has(name));
  if (missing.length > 0) throw invalidInput(`Missing input: ${missing.map(quote).join(', ')}.`);

  const tensors = Array.from(inputs, ([name, input]) => {
    const subject = `Input ${quote(name)}`;
    const type = typeOfDatatype(input.datatype);
    const declared = shapes.get(name)?.type;
    if (type && (!declared || type === declared)) return [name, read(input, type, subject)];
    const expected = declared ? DATATYPES[declared] : Object.values(DATATYPES).join(', ');
    const what = `${type ? 'the' : 'the unknown'} datatype ${quote(input.datatype)}`;
    throw invalidInput(`${subject} has ${what}. The model takes ${expected}.`);
  });
  return Object.fromEntries(tensors);
}

/** The names of the outputs to send: those asked for, or else all. */
export function checkOutputs(wanted: readonly Named[], shapes: TensorShapes): string[] {
  return [...(wanted.length > 0 ? byName(wanted, 'output', shapes) : shapes).keys()];
}

function byName<Each extends Named>(
  list: readonly Each[],
  role: 'input' | 'output',
  shapes: TensorShapes,
): Map<string, Each> {
  const tensors = new Map<string, Each>();
  for (const tensor of list) {
    const { name, parameters } = tensor;
    if (typeof name !== 'string' || !shapes.has(name)) {
      const known = [...shapes.keys()].map(quote).join(', ');
      throw invalidInput(`The model has no ${role} named ${quote(name)}. It has ${known}.`);
    }
    if (tensors.has(name)) throw invalidInput(`The ${role} ${quote(name)} is given twice.`);
    const unsupported = UNSUPPORTED_PARAMETERS.find((parameter) => parameters[parameter]);
    if (unsupported) throw invalidInput(`The parameter "${unsupported}" is not supported.`);
    tensors.set(name, tensor);
  }
  return tensors;
}
