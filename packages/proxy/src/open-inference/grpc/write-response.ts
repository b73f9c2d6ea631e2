// `ModelInferResponse`, alone or in a stream. assets/inference.proto has the field numbers.
import type { Tensor } from '@troupe/protocol/codec/tensor';
import { WireWriter } from '../../bentoml/wire-writer.js';
import { writeBinaryData } from '../binary-data.js';
import { DATATYPES } from '../datatypes.js';
import { outputOf } from '../infer-response.js';
import type { RequestHead } from './read-request.js';

const RESPONSE = { model: 1, version: 2, id: 3, parameters: 4, outputs: 5, raw: 6 };
const OUTPUT = { name: 1, datatype: 2, shape: 3 };
const STREAMED = { error: 1, response: 2 };
const ENTRY = { key: 1, value: 2 };
const BOOL_PARAM = 1;

export type Outputs = readonly (readonly [name: string, tensor: Tensor])[];

export function pickOutputs(result: unknown, names: readonly string[]): Outputs {
  return names.map((name) => [name, outputOf(result, name)]);
}

export function writeResponse(head: RequestHead, outputs: Outputs): Buffer {
  const writer = new WireWriter();
  addResponse(writer, head, outputs);
  return writer.finish();
}

/** `isFinal` tells the client that its request gets no more responses. */
export function writeStreamedResponse(
  head: RequestHead,
  outputs: Outputs,
  { isFinal, error }: { isFinal: boolean; error?: string },
): Buffer {
  const writer = new WireWriter();
  if (error) writer.string(STREAMED.error, error);
  writer.nested(STREAMED.response, () => {
    writer.nested(RESPONSE.parameters, () => {
      writer.string(ENTRY.key, 'triton_final_response');
      writer.nested(ENTRY.value, () => writer.uint32(BOOL_PARAM, Number(isFinal)));
    });
    addResponse(writer, head, outputs);
  });
  return writer.finish();
}

function addResponse(writer: WireWriter, head: RequestHead, outputs: Outputs): void {
  writer.string(RESPONSE.model, head.model);
  writer.string(RESPONSE.version, head.version);
  writer.string(RESPONSE.id, head.id);
  for (const [name, tensor] of outputs) {
    writer.nested(RESPONSE.outputs, () => {
      writer.string(OUTPUT.name, name);
      writer.string(OUTPUT.datatype, DATATYPES[tensor.type]);
      for (const length of tensor.dims) writer.uint32(OUTPUT.shape, length);
    });
    writer.bytes(RESPONSE.raw, writeBinaryData(tensor));
  }
}
