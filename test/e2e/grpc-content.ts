import assert from 'node:assert/strict';
import { fromValue, hex, toValue } from '../../packages/proxy/test/bento-messages.js';
import { expectStatus, type GrpcClient } from './grpc-client.js';

export const text = (value: string) => ({ text: { value } });
export const json = (value: unknown) => ({ json: toValue(value) });
const serialized = (body: string | Buffer) => ({ serialized_bytes: Buffer.from(body) });
const floats = (shape: number[], float_values: number[]) => ({
  ndarray: { dtype: 'DTYPE_FLOAT', shape, float_values },
});
const PNG = hex('89 50 4e 47 0d 0a 1a 0a');

/** The tests of what goes in and comes out, for the cluster of grpc.test.ts. */
export function describeContent(client: () => GrpcClient) {
  const call: GrpcClient['call'] = (...args) => client().call(...args);

  it('carries text and json', async () => {
    assert.deepEqual(await call('shout', text('héllo')), text('HÉLLO'));
    assert.deepEqual(await call('add', json({ a: 1, b: 2.5 })), json({ sum: 3.5 }));
    assert.deepEqual(
      await call('call', json([null, true, { a: 'b' }])),
      json([null, true, { a: 'b' }]),
    );
  });

  it("carries tensors, converted to the input's type and with every bit", async () => {
    const doubled = floats([2, 2], [2, 4, 6, 8]);
    assert.deepEqual(await call('double', floats([2, 2], [1, 2, 3, 4])), doubled);
    assert.deepEqual(
      await call('double', { ndarray: { shape: [2, 2], int64_values: [1, 2, 3, 4] } }),
      doubled,
    );
    assert.deepEqual(
      await call(
        'double',
        json([
          [1, 2],
          [3, 4],
        ]),
      ),
      doubled,
    );
    assert.deepEqual(await call('pixels', { series: { int32_values: [0, 255] } }), {
      ndarray: { dtype: 'DTYPE_UINT32', shape: [2], uint32_values: [0, 255] },
    });
    const wide = {
      ndarray: { dtype: 'DTYPE_UINT64', shape: [1], uint64_values: ['18446744073709551615'] },
    };
    assert.deepEqual(await call('call', wide), wide);
  });

  it('carries tables, and keeps empty cells apart from values', async () => {
    const frame = (...columns: object[]) => ({
      dataframe: { column_names: ['name', 'age', 'member'], columns },
    });
    const names = { string_values: ['Ada', 'Bo'] };
    const members = { bool_values: [true, false] };
    assert.deepEqual(
      await call('people', frame(names, { int64_values: [36, 7] }, members)),
      frame(names, { double_values: [36, 7] }, members),
    );
    const csv = 'name,age,member\nAda,,true\nBo,7,\n';
    const withGaps = frame(
      names,
      { double_values: [Number.NaN, 7] },
      { string_values: ['true', ''] },
    );
    assert.deepEqual(await call('people', serialized(csv)), withGaps);
    assert.deepEqual(await call('people', { file: { content: Buffer.from(csv) } }), withGaps);
  });

  it('carries files, and tells the type of one that has no kind', async () => {
    const file = { file: { content: PNG, kind: 'image/png' } };
    for (const content of [file, { file: { content: PNG } }, serialized(PNG)]) {
      assert.deepEqual(await call('picture', content), file);
    }
  });

  it('carries a multipart, whose parts may be serialized', async () => {
    const typed = {
      image: { file: { content: PNG } },
      label: text('cat'),
      box: floats([1, 2], [1, 2]),
    };
    const raw = { image: serialized(PNG), label: serialized('cat'), box: serialized('[[1,2]]') };
    const form = new FormData();
    form.set('image', new Blob([PNG]));
    form.set('label', 'cat');
    form.set('box', '[[1,2]]');
    const body = serialized(Buffer.from(await new Response(form).arrayBuffer()));
    for (const content of [
      { multipart: { fields: typed } },
      { multipart: { fields: raw } },
      body,
    ]) {
      assert.deepEqual(
        await call('caption', content),
        json({ size: 8, label: 'cat', box: [1, 2] }),
      );
    }
  });

  it('reads serialized bytes as an HTTP body', async () => {
    assert.deepEqual(await call('shout', serialized('[hi')), text('[HI'));
    assert.deepEqual(await call('add', serialized('{"a":1,"b":2}')), json({ sum: 3 }));
    assert.deepEqual(await call('double', serialized('[[1,2]]')), floats([1, 2], [2, 4]));
    assert.deepEqual(await call('call', serialized('{"a":1}')), json({ a: 1 }));
    assert.deepEqual(await call('call', serialized(PNG)), serialized(PNG));
  });

  it('encodes a result that has no schema by its own type', async () => {
    const expected = {
      nothing: {},
      bytes: { file: { content: hex('00 ff'), kind: 'application/octet-stream' } },
      typedArray: { series: { int32_values: [-1, 2] } },
      half: floats([1], [1.5]),
      mixed: {
        multipart: {
          fields: {
            label: text('a'),
            scores: { ndarray: { dtype: 'DTYPE_INT32', shape: [1], int32_values: [-3] } },
          },
        },
      },
      rich: json({
        big: '9223372036854775808',
        when: '1970-01-01T00:00:00.000Z',
        set: [1],
        map: { a: 1 },
      }),
      jsonResponse: json({ ok: true }),
      fileResponse: { file: { content: hex('01'), kind: 'image/png' } },
    };
    for (const [name, response] of Object.entries(expected)) {
      assert.deepEqual(await call('result', text(name)), response, name);
    }
  });

  it('collects a streamed result', async () => {
    assert.deepEqual(await call('words', json(null)), text('one two'));
    assert.deepEqual((await call('blocks', json(null))).file.content, hex('01 02 03'));
    assert.deepEqual(await call('rows', json(false)), json([{ n: 1 }, { n: 2 }]));
  });

  it('refuses bad input with its cause', async () => {
    const faults: [object, RegExp][] = [
      [{ api_name: 'nope', ...text('a') }, /Unknown api_name "nope".*shout, add.*call/],
      [{ api_name: 'hidden', ...text('a') }, /Unknown api_name/],
      [{ api_name: 'double' }, /accepts ndarray, series, json or serialized_bytes.*empty/],
      [{ api_name: 'picture', ...text('a') }, /accepts file or serialized_bytes.*sent text/],
      [{ api_name: 'caption', multipart: { fields: { box: text('a') } } }, /"box" accepts ndarray/],
      [
        { api_name: 'caption', multipart: { fields: { box: serialized('[') } } },
        /"box" is not valid JSON/,
      ],
      [{ api_name: 'double', ...floats([2 ** 31 - 1, 2], [1]) }, /needs 4294967294 values/],
      [{ api_name: 'double', ...floats([1, 3], [1, 2, 3]) }, /\[-1, 2\].*\[1, 3\]/],
      [{ api_name: 'pixels', series: { int32_values: [256] } }, /0 to 255/],
      [{ api_name: 'add', ...json({ a: 1 }) }, /b: /],
      [hex('0a 7f 61'), /not a valid protobuf message/],
    ];
    for (const [request, cause] of faults) {
      await expectStatus(client().start(request), 'INVALID_ARGUMENT', cause);
    }
  });

  it('describes each api in the service metadata', async () => {
    const { reply } = await client().serviceMetadata();
    const api = (wanted: string) => reply.apis.find(({ name }: any) => name === wanted);
    const ids = (name: string) =>
      [api(name).input, api(name).output]
        .map(({ descriptor_id }) => descriptor_id.replace('bentoml.io.', ''))
        .join(' ');
    assert.equal(reply.name, 'default');
    assert.equal(api('shout').docs, 'Shouts.');
    assert.equal(api('hidden'), undefined);
    assert.deepEqual(['shout', 'double', 'people', 'picture', 'caption', 'call'].map(ids), [
      'Text Text',
      'NumpyNdarray NumpyNdarray',
      'PandasDataFrame PandasDataFrame',
      'Image Image',
      'Multipart JSON',
      'JSON JSON',
    ]);
    assert.deepEqual(fromValue({ structValue: api('caption').input.attributes }).args, {
      image: { id: 'bentoml.io.File', args: { kind: 'binaryio', mime_type: null } },
      label: { id: 'bentoml.io.Text', args: {} },
      box: { id: 'bentoml.io.NumpyNdarray', args: { dtype: 'float32', shape: [-1, 2] } },
    });
  });
}
