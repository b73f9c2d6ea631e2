import type { Tensor } from '@troupe/protocol/codec/tensor';
import type { Allowance } from '../rpc/allowance.js';
import { checkDims, invalidInput, quote, readJson } from '../rpc/input-checks.js';
import { readBinaryData } from './binary-data.js';
import { readJsonData } from './json-data.js';
import type { Signature, TensorShapes } from './models.js';
import { checkInputs, checkOutputs, type Named } from './named-tensors.js';

export const HEADER_LENGTH = 'Inference-Header-Content-Length';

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
  const wanted = asTensors(outputs ?? [], 'output');
  const names = checkOutputs(wanted, model.outputs);
  const parametersOf = new Map(wanted.map((output) => [output.name, output.parameters]));
  return {
    id: id ?? undefined,
    inputs: readInputs(inputs, body.subarray(jsonBytes), model.inputs, allowance),
    outputs: names.map((name) => ({
      name,
      binary: (parametersOf.get(name)?.binary_data ?? allBinary) === true,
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
  let at = 0;
  const tensors = checkInputs(asTensors(list, 'input'), shapes, (input, type, subject) => {
    const { shape, data, parameters } = input;
    if (!Array.isArray(shape)) throw invalidInput(`${subject} needs a "shape": a list of lengths.`);
    const dims = checkDims(shape, subject);
    const size = parameters.binary_data_size;
    if ((size == null) === (data == null)) {
      throw invalidInput(`${subject} needs one of "data" and "parameters.binary_data_size".`);
    }
    if (size == null) return readJsonData(type, dims, data, allowance, subject);
    const left = binary.length - at;
    if (typeof size !== 'number' || !Number.isInteger(size) || size < 0 || size > left) {
      throw invalidInput(
        `${subject} has the binary_data_size ${quote(size)}, but ${left} bytes are left after ` +
          `the JSON (whose length is ${HEADER_LENGTH}) and the inputs before it.`,
      );
    }
    at += size;
    return readBinaryData(type, dims, binary.subarray(at - size, at), allowance, subject);
  });
  if (at === binary.length) return tensors;
  throw invalidInput(`The body ends with ${binary.length - at} bytes that belong to no input.`);
}

function asTensors(list: unknown, role: 'input' | 'output'): (Fields & Named)[] {
  if (!Array.isArray(list)) throw invalidInput(`"${role}s" must be a list of tensors.`);
  return list.map((item) => {
    const tensor = asObject(item, `Each of "${role}s"`);
    const subject = `The parameters of ${quote(tensor.name)}`;
    return Object.assign(tensor, { parameters: asObject(tensor.parameters ?? {}, subject) });
  });
}

function asObject(value: unknown, subject: string): Fields {
  if (typeof value === 'object' && value !== null && !Array.isArray(value)) return value as Fields;
  throw invalidInput(`${subject} must be a JSON object.`);
}
