// `ModelInferRequest`, read from its bytes. assets/inference.proto has the field numbers.
import type { Tensor, TensorType } from '@troupe/protocol/codec/tensor';
import type { ListType } from '../../bentoml/content.js';
import { forEachOccurrence, readValues } from '../../bentoml/read-arrays.js';
import { WireReader } from '../../bentoml/wire-reader.js';
import type { Allowance } from '../../rpc/allowance.js';
import { checkCount, checkDims, invalidInput } from '../../rpc/input-checks.js';
import { readBinaryData } from '../binary-data.js';
import { readJsonData } from '../json-data.js';
import type { Signature } from '../models.js';
import { checkInputs, checkOutputs } from '../named-tensors.js';

const REQUEST = { model: 1, version: 2, id: 3, parameters: 4, inputs: 5, outputs: 6, raw: 7 };
const INPUT = { name: 1, datatype: 2, shape: 3, parameters: 4, contents: 5 };
const OUTPUT = { name: 1, parameters: 2 };
const ENTRY = { key: 1, value: 2 };
const BOOL_PARAM = 1;
/** The list of `InferTensorContents` that holds each type. FP16 has none. */
const CONTENTS: Partial<Record<TensorType, [field: number, list: ListType]>> = {
  bool: [1, 'bool'],
  int8: [2, 'int32'],
  int16: [2, 'int32'],
  int32: [2, 'int32'],
  int64: [3, 'int64'],
  uint8: [4, 'uint32'],
  uint16: [4, 'uint32'],
  uint32: [4, 'uint32'],
  uint64: [5, 'uint64'],
  float32: [6, 'float32'],
  float64: [7, 'float64'],
  string: [8, 'string'],
};
/** The id and the names come back in every response, of which there may be thousands. */
const MAX_ECHOED_BYTES = 1024;
const NOTHING = new WireReader(Buffer.alloc(0));

/** What every response to a request repeats. */
export interface RequestHead {
  model: string;
  version: string;
  id: string;
}

export function readHead(message: Buffer): RequestHead {
  const read = (field: number, name: string): string => {
    const text = lastString(new WireReader(message), field);
    if (Buffer.byteLength(text) <= MAX_ECHOED_BYTES) return text;
    throw invalidInput(`The request's ${name} is over ${MAX_ECHOED_BYTES} bytes.`);
  };
  return {
    model: read(REQUEST.model, 'model_name'),
    version: read(REQUEST.version, 'model_version'),
    id: read(REQUEST.id, 'id'),
  };
}

export interface RequestBody {
  inputs: Record<string, Tensor>;
  outputs: string[];
  /** The client wants a response with no outputs after a decoupled model's last one. */
  wantsEmptyFinal: boolean;
}

export function readBody(message: Buffer, model: Signature, allowance: Allowance): RequestBody {
  const request = new WireReader(message);
  const all = (of: WireReader, field: number): WireReader[] => {
    const found: WireReader[] = [];
    forEachOccurrence(of, field, (reader) => {
      allowance.spendValues(8);
      found.push(reader.message());
    });
    return found;
  };
  const parametersOf = (of: WireReader, field: number): Record<string, boolean> =>
    Object.fromEntries(all(of, field).map((each) => [lastString(each, ENTRY.key), isOn(each)]));

  const raw = all(request, REQUEST.raw);
  const given = all(request, REQUEST.inputs).map((input, at) => ({
    name: lastString(input, INPUT.name),
    datatype: lastString(input, INPUT.datatype),
    parameters: parametersOf(input, INPUT.parameters),
    input,
    bytes: raw[at]?.rest(),
  }));
  const inputs = checkInputs(given, model.inputs, ({ input, bytes }, type, subject) => {
    const contents = all(input, INPUT.contents).at(-1) ?? NOTHING;
    if (raw.length > 0 && (raw.length !== given.length || contents.remaining > 0)) {
      throw invalidInput('Give every input in raw_input_contents, or every input in its contents.');
    }
    const shape = readValues(input, INPUT.shape, 'int64', allowance) as BigInt64Array;
    const dims = checkDims(Float64Array.from(shape, Number), subject);
    return bytes
      ? readBinaryData(type, dims, bytes, allowance, subject, 'size in raw_input_contents')
      : readContents(type, dims, contents, allowance, subject);
  });
  const wanted = all(request, REQUEST.outputs).map((output) => ({
    name: lastString(output, OUTPUT.name),
    parameters: parametersOf(output, OUTPUT.parameters),
  }));
  const { triton_enable_empty_final_response: wantsEmptyFinal = false } = parametersOf(
    request,
    REQUEST.parameters,
  );
  return { inputs, outputs: checkOutputs(wanted, model.outputs), wantsEmptyFinal };
}

function readContents(
  type: TensorType,
  dims: number[],
  contents: WireReader,
  allowance: Allowance,
  subject: string,
): Tensor {
  const [field, list] = CONTENTS[type] ?? [];
  if (!field || !list) throw invalidInput(`${subject} is FP16, so send it in raw_input_contents.`);
  const data = readValues(contents, field, list, allowance);
  checkCount(dims, data.length, subject);
  if (list === type) return { type, dims, data };
  // A narrower integer, each of which has to be checked.
  allowance.spendBytes(data.length * Float64Array.BYTES_PER_ELEMENT);
  return readJsonData(type, dims, Array.from(data as Int32Array), allowance, subject);
}

function lastString(message: WireReader, field: number): string {
  let text = '';
  forEachOccurrence(message, field, (reader) => {
    text = reader.string();
  });
  return text;
}

/** Troupe acts on no parameter's value, beyond whether it is set and is not `false`. */
function isOn(entry: WireReader): boolean {
  let on = false;
  forEachOccurrence(entry, ENTRY.value, (reader) => {
    const value = reader.message();
    on = value.next() && (value.field !== BOOL_PARAM || value.int32() !== 0);
  });
  return on;
}
