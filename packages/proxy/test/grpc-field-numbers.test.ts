// The bytes here are written by hand from BentoML's numbers. They hold both our codec and our .proto.
import assert from 'node:assert/strict';
import { readApiName, readRequestContent } from '../src/bentoml/read-content.js';
import { writeServiceMetadata } from '../src/bentoml/service-metadata.js';
import { writeResponse } from '../src/bentoml/write-content.js';
import { Allowance } from '../src/rpc/allowance.js';
import { Call, definition, hex, ServiceMetadata, toValue } from './bento-messages.js';

/** A length-delimited field of under 128 bytes. */
const field = (tag: string, body: string) =>
  `${tag} ${hex(body).length.toString(16).padStart(2, '0')} ${body}`;
const ascii = (text: string) => Buffer.from(text).toString('hex');
const read = (bytes: Buffer) => readRequestContent(bytes, new Allowance(0));

const TAGS = {
  ndarray: { request: '1a', response: '0a', part: '0a' },
  dataframe: { request: '2a', response: '1a', part: '1a' },
  series: { request: '32', response: '2a', part: '2a' },
  file: { request: '3a', response: '32', part: '32' },
  text: { request: '42', response: '3a', part: '3a' },
  json: { request: '4a', response: '42', part: '42' },
  serialized_bytes: { request: '12', response: '12', part: '22' },
};
const MINUS_ONE = 'ff ff ff ff ff ff ff ff ff 01';
const ONE_AND_A_HALF = { float: '00 00 c0 3f', double: '00 00 00 00 00 00 f8 3f' };

type Case = [title: string, bytes: string, message: unknown, content: any];

function ndarray(
  name: string,
  dtype: string,
  list: string,
  value: unknown,
  type: string,
  data: unknown,
): Case {
  return [
    `an ndarray of ${name}`,
    `08 ${dtype} 12 02 01 01 ${list}`,
    { dtype: `DTYPE_${name.toUpperCase()}`, shape: [1, 1], [`${name}_values`]: [value] },
    { kind: 'ndarray', tensor: { type, dims: [1, 1], data } },
  ];
}

function series(name: string, list: string, value: unknown, type: string, data: unknown): Case {
  const content = { kind: 'series', list: { type, data } };
  return [`a series of ${name}`, list, { [`${name}_values`]: [value] }, content];
}

function json(title: string, bytes: string, value: unknown): Case {
  return [`json ${title}`, bytes, toValue(value), { kind: 'json', value }];
}

const CASES: Case[] = [
  ndarray('float', '01', `1a 04 ${ONE_AND_A_HALF.float}`, 1.5, 'float32', Float32Array.of(1.5)),
  ndarray('double', '02', `22 08 ${ONE_AND_A_HALF.double}`, 1.5, 'float64', Float64Array.of(1.5)),
  ndarray('bool', '03', '32 01 01', true, 'bool', Uint8Array.of(1)),
  ndarray('int32', '04', `3a 0a ${MINUS_ONE}`, -1, 'int32', Int32Array.of(-1)),
  ndarray('int64', '05', `42 0a ${MINUS_ONE}`, '-1', 'int64', BigInt64Array.of(-1n)),
  ndarray(
    'uint32',
    '06',
    '4a 05 ff ff ff ff 0f',
    2 ** 32 - 1,
    'uint32',
    Uint32Array.of(2 ** 32 - 1),
  ),
  ndarray(
    'uint64',
    '07',
    `52 0a ${MINUS_ONE}`,
    '18446744073709551615',
    'uint64',
    BigUint64Array.of(2n ** 64n - 1n),
  ),
  ndarray('string', '08', '2a 02 c3 a9', 'é', 'string', ['é']),
  series('bool', '0a 01 01', true, 'bool', Uint8Array.of(1)),
  series('float', `12 04 ${ONE_AND_A_HALF.float}`, 1.5, 'float32', Float32Array.of(1.5)),
  series('int32', '1a 02 ac 02', 300, 'int32', Int32Array.of(300)),
  series('double', `22 08 ${ONE_AND_A_HALF.double}`, 1.5, 'float64', Float64Array.of(1.5)),
  series('string', '2a 01 61', 'a', 'string', ['a']),
  series('int64', '32 02 ac 02', '300', 'int64', BigInt64Array.of(300n)),
  [
    'a dataframe',
    '0a 01 6e 12 03 1a 01 07',
    { column_names: ['n'], columns: [{ int32_values: [7] }] },
    { kind: 'dataframe', columns: new Map([['n', { type: 'int32', data: Int32Array.of(7) }]]) },
  ],
  [
    'a file',
    '12 02 00 ff 1a 03 61 2f 62',
    { content: hex('00 ff'), kind: 'a/b' },
    { kind: 'file', bytes: hex('00 ff'), mediaType: 'a/b' },
  ],
  ['text', '0a 02 68 69', { value: 'hi' }, { kind: 'text', text: 'hi' }],
  json('null', '08 00', null),
  json('number', `11 ${ONE_AND_A_HALF.double}`, 1.5),
  json('string', '1a 01 61', 'a'),
  json('boolean', '20 01', true),
  json('object', '2a 09 0a 07 0a 01 61 12 02 20 00', { a: false }),
  json('list', '32 04 0a 02 20 01', [true]),
  ['serialized bytes', '00 ff', hex('00 ff'), { kind: 'serialized_bytes', bytes: hex('00 ff') }],
];

function assertAgree(
  tags: { request: string; response: string },
  body: string,
  message: object,
  content: any,
) {
  const request = hex(`0a 01 78 ${field(tags.request, body)}`);
  assert.equal(readApiName(request), 'x');
  assert.deepEqual(read(request), content);
  assert.deepEqual(Call.requestDeserialize(request), { api_name: 'x', ...message });

  const response = hex(field(tags.response, body));
  assert.deepEqual(writeResponse(content), response);
  assert.deepEqual(Call.responseDeserialize(response), message);
}

describe("BentoML's field numbers", () => {
  for (const [title, body, value, content] of CASES) {
    it(`carry ${title} in a request, a response and a part`, () => {
      const tags = TAGS[content.kind as keyof typeof TAGS];
      const message = { [content.kind]: value };
      assertAgree(tags, body, message, content);
      assertAgree(
        { request: '52', response: '4a' },
        field('0a', `0a 01 70 ${field('12', field(tags.part, body))}`),
        { multipart: { fields: { p: message } } },
        { kind: 'multipart', parts: new Map([['p', content]]) },
      );
    });
  }

  it('are read unpacked, in several runs, in any order and among unknown fields', () => {
    const floats = `1d ${ONE_AND_A_HALF.float} 78 05 1a 04 00 00 00 40 10 01 10 02 08 01`;
    assert.deepEqual(read(hex(`${field('1a', floats)} 22 01 00`)), {
      kind: 'ndarray',
      tensor: { type: 'float32', dims: [1, 2], data: Float32Array.of(1.5, 2) },
    });
  });

  it('carry the service metadata', () => {
    const text = { kind: 'json', jsonSchema: { type: 'string' } } as const;
    const api = { name: 'f', description: 'd', input: text, streams: false };
    const noArgs = '12 0c 0a 0a 0a 04 61 72 67 73 12 02 2a 00';
    const descriptor = (id: string) => `${field('0a', ascii(id))} ${noArgs}`;
    const docs = 'The application "a", served by Troupe.';
    const sides =
      field('12', descriptor('bentoml.io.Text')) + field('1a', descriptor('bentoml.io.JSON'));
    const bytes = hex(
      `0a 01 61 ${field('12', `0a 01 66 ${sides} 22 01 64`)} ${field('1a', ascii(docs))}`,
    );

    const surface = { apis: [api], hasCall: false, hasFetch: false };
    assert.deepEqual(writeServiceMetadata('a', surface), bytes);
    const attributes = { fields: { args: { structValue: {} } } };
    const input = { descriptor_id: 'bentoml.io.Text', attributes };
    const output = { descriptor_id: 'bentoml.io.JSON', attributes };
    assert.deepEqual(ServiceMetadata.responseDeserialize(bytes), {
      name: 'a',
      apis: [{ name: 'f', input, output, docs: 'd' }],
      docs,
    });
  });

  it('carry a health check', () => {
    const { Check } = definition['grpc.health.v1.Health'];
    assert.deepEqual(Check.requestDeserialize(hex('0a 01 61')), { service: 'a' });
    assert.deepEqual(
      ['08 01', '08 02', '08 03'].map((bytes) => Check.responseDeserialize(hex(bytes)).status),
      ['SERVING', 'NOT_SERVING', 'SERVICE_UNKNOWN'],
    );
  });
});
