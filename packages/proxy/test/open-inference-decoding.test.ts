import assert from 'node:assert/strict';
import { TENSOR_ARRAYS, type TensorType } from '@troupe/protocol/codec/tensor';
import fc from 'fast-check';
import { readInferRequest } from '../src/open-inference/infer-request.js';
import { writeInferResponse } from '../src/open-inference/infer-response.js';
import { Allowance } from '../src/rpc/allowance.js';
import {
  assertDecodesOrRefuses,
  assertRefused,
  damaged,
  SEEDED,
  tensors,
} from './arbitrary-tensors.js';
import { hex } from './bento-messages.js';

type Types = Record<string, TensorType>;

function read(types: Types, body: Buffer, headerLength?: number | string) {
  const shapes = new Map(
    Object.entries(types).map(([name, type]) => [name, { kind: 'tensor' as const, type }]),
  );
  const model = { inputs: shapes, outputs: shapes };
  return readInferRequest(body, headerLength?.toString(), model, new Allowance(0));
}

function readRequest(types: Types, request: object | string, binary?: string) {
  const json = Buffer.from(typeof request === 'string' ? request : JSON.stringify(request));
  if (binary === undefined) return read(types, json);
  return read(types, Buffer.concat([json, hex(binary)]), json.length);
}

const write = (result: object, binary: (name: string) => boolean) =>
  writeInferResponse(
    { model_name: 'm', id: '1' },
    Object.keys(result).map((name) => ({ name, binary: binary(name) })),
    result,
  );

/** A response has the layout of a request, but for the name of its list. */
const requests = fc
  .array(fc.tuple(tensors(Object.keys(TENSOR_ARRAYS) as TensorType[]), fc.boolean()), {
    minLength: 1,
    maxLength: 4,
  })
  .map((items) => {
    const inputs = Object.fromEntries(items.map(([tensor], at) => [`t${at}`, tensor]));
    const types = Object.fromEntries(items.map(([tensor], at) => [`t${at}`, tensor.type]));
    const { body, headerLength } = write(inputs, (name) => items[Number(name[1])]![1]);
    body.write(' "inputs"', body.indexOf('"outputs"'));
    return { inputs, types, body, headerLength };
  });

describe('decoding an inference request', () => {
  it('gives back tensors of every type, in any mix of JSON and binary', () => {
    const roundTrips = ({ inputs, types, body, headerLength }: any) =>
      assert.deepEqual(read(types, body, headerLength).inputs, inputs);
    fc.assert(fc.property(requests, roundTrips), SEEDED);
  });

  it('refuses a body cut short anywhere', () => {
    const refuses = ({ types, body, headerLength }: any, cut: number) =>
      assertRefused(() => read(types, body.subarray(0, cut % body.length), headerLength), /./);
    fc.assert(fc.property(requests, fc.nat(), refuses), SEEDED);
  });

  it('decodes or refuses damaged bytes', () => {
    const inputs = requests.chain((request) =>
      damaged(request.body).map((body) => ({ ...request, body })),
    );
    const survives = ({ types, body, headerLength }: any) =>
      assertDecodesOrRefuses(() => read(types, body, headerLength));
    fc.assert(fc.property(inputs, survives), { ...SEEDED, numRuns: 2000 });
  });

  it('decodes or refuses any JSON in any field', () => {
    const good = { name: 'x', datatype: 'INT64', shape: [1], data: [1], parameters: {} };
    const places = fc.constantFrom('id', 'inputs', 'outputs', ...Object.keys(good));
    const survives = (place: string, value: unknown) => {
      const request = { inputs: [{ ...good, [place]: value }], [place]: value };
      assertDecodesOrRefuses(() => readRequest({ x: 'int64' }, request));
    };
    fc.assert(fc.property(places, fc.jsonValue(), survives), { ...SEEDED, numRuns: 2000 });
  });

  it('reads and writes binary tensors little-endian, unpadded and unaligned', () => {
    const bytes = '01  00 00 c0 3f  ff ff ff ff ff ff ff 7f  02 00 00 00 c3 a9 00 00 00 00  00 3e';
    const inputs = [
      ['a', 'BOOL', 1, 1],
      ['b', 'FP32', 1, 4],
      ['c', 'INT64', 1, 8],
      ['d', 'BYTES', 2, 10],
      ['e', 'FP16', 1, 2],
    ].map(([name, datatype, length, size]) => ({
      name,
      datatype,
      shape: [length],
      parameters: { binary_data_size: size },
    }));
    const types = { a: 'bool', b: 'float32', c: 'int64', d: 'string', e: 'float16' } as const;
    const decoded = readRequest(types, { inputs }, bytes).inputs;
    assert.deepEqual(
      Object.values(decoded).map(({ data }) => [...data]),
      [[1], [1.5], [2n ** 63n - 1n], ['é', ''], [0x3e00]],
    );

    const { body, headerLength } = write(decoded, () => true);
    assert.deepEqual(JSON.parse(body.toString('utf8', 0, headerLength)).outputs, inputs);
    assert.deepEqual(body.subarray(headerLength), hex(bytes));
  });

  const literal = (type: TensorType, datatype: string, shape: string, data: string) =>
    readRequest(
      { x: type },
      `{"inputs":[{"name":"x","datatype":"${datatype}","shape":${shape},"data":${data}}]}`,
    ).inputs.x!;

  it('keeps every bit of 64-bit integers in JSON', () => {
    const data = '[9007199254740993,-9223372036854775808]';
    const x = literal('int64', 'INT64', '[2]', data);
    assert.deepEqual(x.data, BigInt64Array.of(2n ** 53n + 1n, -(2n ** 63n)));
    assert.ok(write({ x }, () => false).body.includes(`"data":${data}`));
  });

  it("reads nested data, Python's NaN and Infinity, and long digits in floats and text", () => {
    const floats = literal(
      'float64',
      'FP64',
      '[2,2]',
      '[[NaN, -Infinity], [10000000000000000, 0.30000000000000004]]',
    );
    assert.deepEqual([...floats.data], [Number.NaN, Number.NEGATIVE_INFINITY, 1e16, 0.1 + 0.2]);
    const text = 'a" 12345678901234567890, NaN \\';
    assert.deepEqual(literal('string', 'BYTES', '[1]', JSON.stringify([text])).data, [text]);
  });

  it('refuses a value that its datatype cannot hold', () => {
    const values: [TensorType, string, string][] = [
      ['uint8', 'UINT8', '256'],
      ['uint32', 'UINT32', '-1'],
      ['int32', 'INT32', '1.5'],
      ['int64', 'INT64', '9223372036854775808'],
      ['int64', 'INT64', '1e18'],
      ['float16', 'FP16', '70000'],
      ['float32', 'FP32', '1e39'],
      ['float32', 'FP32', 'null'],
      ['bool', 'BOOL', '2'],
      ['string', 'BYTES', '1'],
    ];
    for (const [type, datatype, value] of values) {
      assertRefused(
        () => literal(type, datatype, '[1]', `[${value}]`),
        RegExp(`index 0.*${datatype}`),
      );
    }
  });

  const x = { name: 'x', datatype: 'FP32', shape: [2], data: [1, 2] };
  const sized = (size: unknown, shape = [1]) => ({
    ...x,
    shape,
    data: undefined,
    parameters: { binary_data_size: size },
  });
  const faults: [string, object[], RegExp, string?][] = [
    ['a shape that disagrees', [{ ...x, shape: [3] }], /needs 3 values, but holds 2/],
    ['a negative dimension', [{ ...x, shape: [-1] }], /dimension -1/],
    ['a huge dimension', [{ ...x, shape: [1e12] }], /needs 1000000000000 values/],
    ['a huge shape with no values', [{ ...x, shape: [1e9, 0], data: [] }], /too large/],
    [
      'ragged nesting',
      [{ ...x, shape: [2, 2], data: [[1], [2, 3, 4]] }],
      /not nested as its shape/,
    ],
    ['an unknown datatype', [{ ...x, datatype: 'FP99' }], /unknown datatype "FP99".*takes FP32/],
    ['another datatype', [{ ...x, datatype: 'FP64' }], /the datatype "FP64".*takes FP32/],
    ['a missing tensor', [], /Missing input: "x"/],
    ['a repeated tensor', [x, x], /"x" is given twice/],
    ['an unknown tensor', [{ ...x, name: 'y' }], /no input named "y". It has "x"/],
    ['a tensor with no data', [sized(undefined)], /needs one of/],
    ['shared memory', [{ ...x, parameters: { shared_memory_region: 'r' } }], /not supported/],
    ['a size past the body', [sized(4e9, [1e9])], /4 bytes are left/, '00 00 00 00'],
    ['a negative size', [sized(-4)], /binary_data_size -4/, '00 00 00 00'],
    ['a size that disagrees', [sized(4, [1e9])], /needs 4000000000 bytes/, '00 00 00 00'],
    ['bytes left over', [sized(4)], /1 bytes that belong to no input/, '00 00 00 00 00'],
  ];
  for (const [title, inputs, message, binary] of faults) {
    it(`refuses ${title}`, () =>
      assertRefused(() => readRequest({ x: 'float32' }, { inputs }, binary), message));
  }

  it('refuses a BYTES element that runs past its tensor, or is not text', () => {
    const inputs = [{ ...sized(5), datatype: 'BYTES' }];
    assertRefused(() => readRequest({ x: 'string' }, { inputs }, 'ff ff ff 7f 61'), /runs past/);
    assertRefused(() => readRequest({ x: 'string' }, { inputs }, '01 00 00 00 ff'), /not UTF-8/);
  });

  it('refuses a header length that is past the body or not a length', () => {
    for (const length of [3, -1, '1.5', 'two', '']) {
      assertRefused(
        () => read({}, Buffer.from('{}'), length),
        /Inference-Header-Content-Length is/,
      );
    }
  });

  it('refuses JSON that is too deep, or would decode to far more than it is', () => {
    assertRefused(() => readRequest({}, '['.repeat(100_000)), /nested over 256/);
    assertRefused(() => readRequest({}, `[${'{},'.repeat(5_000_000)}0]`), /too many values/, 413);
  });

  it("lets an output's binary_data override the request's binary_data_output", () => {
    const types = { x: 'float32', y: 'float32' } as const;
    const request = { inputs: [x, { ...x, name: 'y' }], parameters: { binary_data_output: true } };
    const outputs = [{ name: 'y', parameters: { binary_data: false } }, { name: 'x' }];
    assert.deepEqual(readRequest(types, { ...request, outputs }).outputs, [
      { name: 'y', binary: false },
      { name: 'x', binary: true },
    ]);
  });
});
