import assert from 'node:assert/strict';
import fc from 'fast-check';
import { DTYPES, REQUEST_FIELDS, SERIES_LISTS } from '../src/bentoml/content.js';
import { readApiName, readRequestContent } from '../src/bentoml/read-content.js';
import { WireWriter } from '../src/bentoml/wire-writer.js';
import { writeOneof } from '../src/bentoml/write-content.js';
import { Allowance } from '../src/rpc/allowance.js';
import {
  assertDecodesOrRefuses,
  assertRefused,
  damaged,
  dataOf,
  SEEDED,
  tensors,
  text,
} from './arbitrary-tensors.js';
import { Call, hex } from './bento-messages.js';

function read(bytes: Buffer) {
  readApiName(bytes);
  return readRequestContent(bytes, new Allowance(0));
}

function write(content: any) {
  const out = new WireWriter();
  writeOneof(out, REQUEST_FIELDS, content);
  return out.finish();
}

const bytes = fc.uint8Array({ maxLength: 300, size: 'max' }).map((array) => Buffer.from(array));
const lists = (length: number) =>
  fc
    .constantFrom(...(Object.keys(SERIES_LISTS) as any[]))
    .chain((type) => dataOf(type, length).map((data) => ({ type, data })));
// Slow to build, so it is built once and not for each map.
const keys = fc.stringMatching(/^k[a-z]{0,5}$/);
const mapsOf = (values: fc.Arbitrary<unknown>) =>
  fc.array(fc.tuple(keys, values), { maxLength: 4 }).map((all) => new Map(all));
const lengths = fc.integer({ min: 1, max: 40 });
const kind = (name: string, fields: object) =>
  fc.record({ kind: fc.constant(name), ...fields }, { noNullPrototype: true });
const parts = fc.oneof(
  kind('ndarray', { tensor: tensors(DTYPES, 1) }),
  kind('series', { list: lengths.chain(lists) }),
  kind('dataframe', { columns: lengths.chain((length) => mapsOf(lists(length))) }),
  kind('file', { bytes, mediaType: text }),
  kind('text', { text }),
  kind('json', { value: fc.json().map((json) => JSON.parse(json)) }),
  kind('serialized_bytes', { bytes }),
);
const contents = fc.oneof(
  { weight: 4, arbitrary: parts },
  kind('multipart', { parts: mapsOf(parts) }),
);

describe('decoding a gRPC request', () => {
  it('gives back every kind of content that was written', () => {
    fc.assert(
      fc.property(contents, (content) => assert.deepEqual(read(write(content)), content)),
      SEEDED,
    );
  });

  it('agrees with another protobuf library, both ways', () => {
    const throughLibrary = (message: Buffer) =>
      Call.requestSerialize(Call.requestDeserialize(message));
    const agrees = (content: any) => {
      // That library drops a key named __proto__.
      fc.pre(!write(content).includes('__proto__'));
      assert.deepEqual(read(throughLibrary(write(content))), content);
    };
    fc.assert(fc.property(contents, agrees), SEEDED);
  });

  it('writes lengths of every width', () => {
    for (const length of [0, 125, 126, 16_380, 16_381, 2 ** 21 - 5, 2 ** 21]) {
      const content = { kind: 'text', text: 'x'.repeat(length) };
      assert.deepEqual(read(write(content)), content);
    }
  });

  it('refuses a message cut short anywhere', () => {
    const refuses = (content: unknown, cut: number) => {
      const whole = write(content);
      assertRefused(() => read(whole.subarray(0, 1 + (cut % (whole.length - 1)))), /middle/);
    };
    fc.assert(fc.property(contents, fc.nat(), refuses), SEEDED);
  });

  it('decodes or refuses random and damaged bytes', () => {
    const inputs = fc.oneof(bytes, { weight: 4, arbitrary: contents.map(write).chain(damaged) });
    const survives = (input: Buffer) => assertDecodesOrRefuses(() => read(input));
    fc.assert(fc.property(inputs, survives), { ...SEEDED, numRuns: 2000 });
  });

  it('keeps a key named __proto__ as data', () => {
    const value = JSON.parse('{"__proto__":{"admin":true}}');
    assert.deepEqual(read(write({ kind: 'json', value })), { kind: 'json', value });
  });

  it('takes an unspecified dtype and shape from the one filled list', () => {
    assert.deepEqual(read(Call.requestSerialize({ ndarray: { int32_values: [1, 2] } })), {
      kind: 'ndarray',
      tensor: { type: 'int32', dims: [2], data: Int32Array.of(1, 2) },
    });
  });

  const huge = 2 ** 31 - 1;
  const two = { int32_values: [1, 2] };
  const faults: [string, object, RegExp][] = [
    ['a shape that disagrees', { ndarray: { shape: [3], ...two } }, /needs 3 values, but holds 2/],
    ['a negative dimension', { ndarray: { shape: [-1, -2], ...two } }, /dimension -1/],
    ['a huge dimension', { ndarray: { shape: [huge], ...two } }, /needs 2147483647 values/],
    ['a product that overflows', { ndarray: { shape: [huge, huge, huge] } }, /too large/],
    ['a huge shape with no values', { ndarray: { shape: [huge, 0] } }, /too large/],
    ['too many dimensions', { ndarray: { shape: Array(33).fill(1) } }, /33 dimensions/],
    ['an unknown dtype', { ndarray: { dtype: 99, ...two } }, /unknown dtype 99.*DTYPE_FLOAT/],
    ["another dtype's list", { ndarray: { dtype: 1, ...two } }, /DTYPE_FLOAT.*int32_values/],
    [
      'two filled lists',
      { series: { float_values: [1], ...two } },
      /float_values and int32_values/,
    ],
    [
      'ragged columns',
      { dataframe: { column_names: ['a', 'b'], columns: [two, { bool_values: [true] }] } },
      /"a" has 2 values and "b" has 1/,
    ],
    ['a column with no name', { dataframe: { columns: [two] } }, /0 column_names but 1 columns/],
    [
      'a repeated column',
      { dataframe: { column_names: ['a', 'a'], columns: [two, two] } },
      /two columns "a"/,
    ],
    ['an empty part', { multipart: { fields: { a: {} } } }, /part .*is empty/],
    ['two contents', { text: { value: 'a' }, series: two }, /Send one content/],
  ];
  for (const [title, request, message] of faults) {
    it(`refuses ${title}`, () =>
      assertRefused(() => read(Call.requestSerialize(request)), message));
  }

  it('refuses text that is not UTF-8, half a float, and a length past the end', () => {
    assertRefused(() => read(hex('42 03 0a 01 ff')), /not UTF-8/);
    assertRefused(() => read(hex('1a 04 1a 02 00 00')), /middle of a number/);
    assertRefused(() => read(hex('12 ff ff ff ff 7f')), /middle of a field/);
  });

  it('takes json nested 256 deep, and no deeper', () => {
    const nested = (depth: number) => ({
      kind: 'json',
      value: JSON.parse('['.repeat(depth) + ']'.repeat(depth)),
    });
    assert.deepEqual(read(write(nested(256))), nested(256));
    assertRefused(() => read(write(nested(257))), /nested over 256/);
  });

  it('refuses a small message that would decode to a huge one', () => {
    const column = { type: 'bool', data: new Uint8Array(5_000_000) };
    const request = write({ kind: 'dataframe', columns: new Map([['a', column]]) });
    assertRefused(() => read(request), /too many values/, 413);
  });
});
