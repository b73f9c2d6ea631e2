import { isTensor, type Tensor } from '@troupe/protocol/codec/tensor';
import { throwIfErrorResponse, type WholeReply } from '../rpc/whole-reply.js';
import { writeBinaryData } from './binary-data.js';
import { DATATYPES } from './datatypes.js';
import type { InferRequest } from './infer-request.js';
import { writeJsonData } from './json-data.js';
import type { Model } from './models.js';

export interface InferResponse {
  body: Buffer;
  /** The length of the JSON, if binary tensors follow it. */
  headerLength: number | undefined;
}

/** What a model returned, which should be its named tensors. */
export function resultOf(reply: WholeReply, { fullName }: Model): unknown {
  throwIfErrorResponse(reply);
  if (reply.kind === 'value') return reply.value;
  throw new TypeError(`${fullName} returned a ${reply.kind}, and not its named tensors.`);
}

export function outputOf(result: unknown, name: string): Tensor {
  const tensor = (result as Record<string, unknown> | undefined)?.[name];
  if (isTensor(tensor)) return tensor;
  throw new TypeError(`The result has no tensor named "${name}".`);
}

export function writeInferResponse(
  head: { model_name: string; model_version?: string | undefined; id: string },
  wanted: InferRequest['outputs'],
  result: unknown,
): InferResponse {
  const blocks: Buffer[] = [];
  const outputs = wanted.map(({ name, binary }) => {
    const tensor = outputOf(result, name);
    const fields = { name, datatype: DATATYPES[tensor.type], shape: tensor.dims };
    if (!binary) return withField(fields, 'data', writeJsonData(tensor));
    const block = writeBinaryData(tensor);
    blocks.push(block);
    return JSON.stringify({ ...fields, parameters: { binary_data_size: block.length } });
  });
  const json = Buffer.from(withField(head, 'outputs', `[${outputs.join(',')}]`));
  if (blocks.length === 0) return { body: json, headerLength: undefined };
  return { body: Buffer.concat([json, ...blocks]), headerLength: json.length };
}

/** Adds a field that is JSON already: `JSON.stringify` cannot write a 64-bit integer. */
function withField(fields: object, name: string, json: string): string {
  return `${JSON.stringify(fields).slice(0, -1)},"${name}":${json}}`;
}
