import type { Tensor } from '@troupe/protocol/codec/tensor';
import type { Allowance } from '../rpc/allowance.js';
import { checkDims, invalidInput, quote, readJson } from '../rpc/input-checks.js';
import { readBinaryData } from './binary-data.js';
import { DATATYPES, typeOfDatatype } from './datatypes.js';
import { readJsonData } from './json-data.js';
import type { Signature, TensorShapes } from './models.js';

export const HEADER_LENGTH = 'Inference-Header-Content-Length';

/** Refused and not ignored, because each changes what the answer should be. */
const UNSUPPORTED_PARAMETERS = ['shared_memory_region', 'classification'];

export interface InferRequest {
  id: string | undefined;
  inputs: Record<string, Tensor>;
  outputs: { name: string; binary: boolean }[];
}

type Fields = Record<string, unknown>;

export function readInferRequest(
  body: Buffer,
  headerLength: string | undefined,
  model: Signature,
  allowance: Allowance,
): InferRequest {
  const jsonBytes = headerLength === undefined ? body.length : checkLength(headerLength, body);
  const subject = headerLength ? `The start of the body, up to ${HEADER_LENGTH},` : 'The body';
  const json = readJson(body.subarray(0, jsonBytes), allowance, subject, { exact: true });
  const { id, parameters, inputs, outputs } = asObject(json, subject);
  if (id != null && typeof id !== 'string') throw invalidInput('"id" must be a string.');

  const { binary_data_output: allBinary } = asObject(parameters ?? {}, '"parameters"');
  const wanted = byName(outputs ?? [], 'output', model.outputs);
  return {
    id: id ?? undefined,
    inputs: readInputs(inputs, body.subarray(jsonBytes), model.inputs, allowance),
    outputs: Array.from(wanted.size > 0 ? wanted.keys() : model.outputs.keys(), (name) => ({
      name,
      binary: (wanted.get(name)?.parameters.binary_data ?? allBinary) === true,
    })),
  };
}

function checkLength(header: string, body: Buffer): number {
  if (/^\d+$/.test(header) && Number(header) <= body.length) return Number(header);
  throw invalidInput(
    `${HEADER_LENGTH} is ${quote(header)}, but must be the length of the JSON that starts ` +
      `the body, which has ${body.length} bytes in all.`,
  );
}

function readInputs(
  list: unknown,
  binary: Buffer,
  shapes: TensorShapes,
  allowance: Allowance,
): Record<string, Tensor> {
  const given = byName(list, 'input', shapes);
  const missing = [...shapes.keys()].filter((name) => !given.has(name));
  if (missing.length > 0) throw invalidInput(`Missing input: ${missing.map(quote).join(', ')}.`);

  let at = 0;
  const tensors = Array.from(given, ([name, { datatype, shape, data, parameters }]) => {
    const subject = `Input ${quote(name)}`;
    const type = typeOfDatatype(datatype);
    const declared = shapes.get(name)?.type;
    if (!type || (declared && type !== declared)) {
      const expected = declared ? DATATYPES[declared] : Object.values(DATATYPES).join(', ');
      const what = `${type ? 'the' : 'the unknown'} datatype ${quote(datatype)}`;
      throw invalidInput(`${subject} has ${what}. The model takes ${expected}.`);
    }
    if (!Array.isArray(shape)) throw invalidInput(`${subject} needs a "shape": a list of lengths.`);
    const dims = checkDims(shape, subject);
    const size = parameters.binary_data_size;
    if ((size == null) === (data == null)) {
      throw invalidInput(`${subject} needs one of "data" and "parameters.binary_data_size".`);
    }
    if (size == null) return [name, readJsonData(type, dims, data, allowance, subject)];
    const left = binary.length - at;
    if (typeof size !== 'number' || !Number.isInteger(size) || size < 0 || size > left) {
      throw invalidInput(
        `${subject} has the binary_data_size ${quote(size)}, but ${left} bytes are left after ` +
          `the JSON (whose length is ${HEADER_LENGTH}) and the inputs before it.`,
      );
    }
    at += size;
    return [name, readBinaryData(type, dims, binary.subarray(at - size, at), allowance, subject)];
  });
  if (at === binary.length) return Object.fromEntries(tensors);
  throw invalidInput(`The body ends with ${binary.length - at} bytes that belong to no input.`);
}

function byName(
  list: unknown,
  role: 'input' | 'output',
  shapes: TensorShapes,
): Map<string, Fields & { parameters: Fields }> {
  if (!Array.isArray(list)) throw invalidInput(`"${role}s" must be a list of tensors.`);
  const tensors = new Map<string, Fields & { parameters: Fields }>();
  for (const item of list) {
    const tensor = asObject(item, `Each of "${role}s"`);
    const { name } = tensor;
    if (typeof name !== 'string' || !shapes.has(name)) {
      const known = [...shapes.keys()].map(quote).join(', ');
      throw invalidInput(`The model has no ${role} named ${quote(name)}. It has ${known}.`);
    }
    if (tensors.has(name)) throw invalidInput(`The ${role} ${quote(name)} is given twice.`);
    const parameters = asObject(tensor.parameters ?? {}, `The parameters of ${quote(name)}`);
    const unsupported = UNSUPPORTED_PARAMETERS.find((parameter) => parameters[parameter]);
    if (unsupported) throw invalidInput(`The parameter "${unsupported}" is not supported.`);
    tensors.set(name, { ...tensor, parameters });
  }
  return tensors;
}

function asObject(value: unknown, subject: string): Fields {
  if (typeof value === 'object' && value !== null && !Array.isArray(value)) return value as Fields;
  throw invalidInput(`${subject} must be a JSON object.`);
}
