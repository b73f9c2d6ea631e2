import assert from 'node:assert/strict';
import { pack, unpack } from 'msgpackr';
import { fromValue } from '../../packages/proxy/test/bento-messages.js';
import { connect } from '../../packages/sdk/src/client/index.js';
import { expectError, fixture, onBothTransports, useCluster } from '../support/index.js';
import { expectStatus, GrpcClient } from './grpc-client.js';
import { json } from './grpc-content.js';

const BIG = '9007199254740993';
const frame = (...columns: [name: string, series: object][]) => ({
  dataframe: { column_names: columns.map(([name]) => name), columns: columns.map(([, of]) => of) },
});
const serialized = (text: string) => ({ serialized_bytes: Buffer.from(text) });

onBothTransports('open tensors and tables', (transport) => {
  const cluster = useCluster({ transport, app: fixture('open-io.mjs'), grpc: true });
  let grpc: GrpcClient;
  before(() => {
    grpc = new GrpcClient(cluster.grpcAddress);
  });
  after(() => grpc.close());
  const send = (path: string, body: any, type = 'application/json', headers = {}) =>
    cluster.fetch(path, { method: 'POST', body, headers: { 'content-type': type, ...headers } });
  const answer = async (...args: Parameters<typeof send>) => (await send(...args)).text();

  it("keeps a tensor's type and digits over HTTP", async () => {
    assert.equal(await cluster.call('/typeOf', [[1, 2]]), 'float64');
    assert.equal(await cluster.call('/typeOf', { type: 'int8', dims: [1], data: [1] }), 'int8');
    const wide = `{"type":"int64","dims":[1],"data":[${BIG}]}`;
    assert.equal(await answer('/tensor', wide), `[${BIG}]`);
    assert.equal(await answer('/model', `{"x":${wide}}`), `{"x":[${BIG}]}`);
    assert.equal(await answer('/typeOf', `[${BIG}]`), 'float64');
  });

  it("keeps a table's cells and digits in JSON, msgpack, CSV and forms", async () => {
    const rows = `[{"id":${BIG},"__proto__":"${BIG}","share":0.5}]`;
    assert.equal(await answer('/table', rows), rows);
    assert.equal(await answer('/relayed', rows), rows);
    assert.equal(
      await answer('/counts', `{"id":[${BIG}],"share":[${BIG}]}`),
      `[{"id":${BIG},"share":9007199254740992}]`,
    );
    const values = [{ id: BigInt(BIG), constructor: 'x' }];
    const type = 'application/msgpack';
    const packed = await send('/table', pack([new Map(Object.entries(values[0]!))]), type, {
      accept: type,
    });
    assert.deepEqual(unpack(Buffer.from(await packed.arrayBuffer())), values);
    const body = new FormData();
    body.set('left', new Blob(['a;b\r\n1;\r\n']));
    body.set('right', `{"a":[${BIG}]}`);
    assert.equal(
      await (await cluster.fetch('/pair', { method: 'POST', body })).text(),
      `{"left":[{"a":"1","b":null}],"right":[{"a":${BIG}}]}`,
    );
  });

  it('refuses a CSV whose line ends curl has dropped', async () => {
    const sent = send('/table', 'a,b1,2', 'application/x-www-form-urlencoded');
    assert.match((await expectError(sent, 400)).message, /--data-binary/);
  });

  it('runs as a job', async () => {
    const rows = `[{"id":${BIG}}]`;
    const { id } = JSON.parse(await answer('/later', rows));
    const result = await cluster.fetch(`/later/${id}/result`, { headers: { prefer: 'wait=20' } });
    assert.equal(await result.text(), rows);
  });

  it('serves the typed client', async () => {
    const client: any = connect(cluster.url);
    assert.equal(
      await client.typeOf({ type: 'uint8', dims: [1], data: Uint8Array.of(1) }),
      'uint8',
    );
    assert.deepEqual(await client.table(new Blob(['a\n1'])), [{ a: '1' }]);
    const id = BigInt(BIG);
    const column = { type: 'int64', dims: [1], data: BigInt64Array.of(id) };
    assert.deepEqual(await client.table({ id: column }), [{ id: Number(id) }]);
    assert.deepEqual(await client.counts([{ id, share: 1 }]), [{ id: Number(id), share: 1 }]);
  });

  it('echoes an ndarray of each dtype', async () => {
    const lists = {
      float: [1, 2],
      double: [1, 2],
      bool: [true, false],
      int32: [-1, 2],
      int64: [`-${BIG}`, '2'],
      uint32: [1, 2],
      uint64: ['18446744073709551615', '2'],
      string: ['a', ''],
    };
    for (const [name, values] of Object.entries(lists)) {
      const dtype = `DTYPE_${name.toUpperCase()}`;
      const sent = { ndarray: { dtype, shape: [1, 2], [`${name}_values`]: values } };
      assert.deepEqual(await grpc.call('tensor', sent), sent);
    }
  });

  it('echoes a dataframe of each type, in its order, also through a handle', async () => {
    const sent = frame(
      ['f', { float_values: [1, 2] }],
      ['2024', { double_values: [1, 2] }],
      ['gaps', { double_values: [Number.NaN, Number.NaN] }],
      ['i', { int32_values: [1, -2] }],
      ['__proto__', { int64_values: ['1', BIG] }],
      ['b', { bool_values: [true, false] }],
      ['s', { string_values: ['', '1'] }],
    );
    for (const api of ['table', 'relayed']) assert.deepEqual(await grpc.call(api, sent), sent);
    const empty = frame(['a', {}], ['b', {}]);
    assert.deepEqual(await grpc.call('table', empty), empty);
    const [left, right] = [{ double_values: [1] }, { int32_values: [1] }].map((of) =>
      frame(['a', of]),
    );
    const parts = { multipart: { fields: { left, right } } };
    assert.deepEqual(await grpc.call('pair', parts), parts);
  });

  it('types a changed or new column by what is known of it, and else by its values', async () => {
    assert.deepEqual(
      await grpc.call(
        'derived',
        frame(['n', { int64_values: [1, 2] }], ['x', { double_values: [3, 4] }]),
      ),
      frame(
        ['n', { double_values: [0.5, 1] }],
        ['x', { double_values: [3, 4] }],
        ['rank', { int64_values: ['2', '3'] }],
        ['big', { bool_values: [false, true] }],
      ),
    );
    assert.deepEqual(
      (await grpc.call('typed', json(null))).multipart.fields.table,
      frame(['score', { double_values: [1] }], ['label', { int32_values: [2] }]),
    );
    assert.deepEqual(
      await grpc.call('opened', serialized('id,share\n1,1')),
      frame(['id', { int64_values: ['1'] }], ['share', { double_values: [1] }]),
    );
    const right = serialized(`[{"gap":1,"wide":${BIG},"mixed":1},{"mixed":"a"}]`);
    assert.deepEqual(
      (await grpc.call('pair', { multipart: { fields: { left: json([]), right } } })).multipart
        .fields.right,
      frame(
        ['gap', { double_values: [1, Number.NaN] }],
        ['wide', { string_values: [BIG, ''] }],
        ['mixed', { string_values: ['1', 'a'] }],
      ),
    );
  });

  it('gives an integer column as int64', async () => {
    const share: [string, object] = ['share', { double_values: [1, 2] }];
    const wide = frame(['id', { int64_values: ['1', BIG] }], share);
    assert.deepEqual(await grpc.call('counts', wide), wide);
    assert.deepEqual(
      await grpc.call('counts', frame(['id', { double_values: [1, 2] }], share)),
      frame(['id', { int64_values: ['1', '2'] }], share),
    );
    const broken = frame(['id', { double_values: [1, 2.5] }], share);
    await expectStatus(grpc.start({ api_name: 'counts', ...broken }), 'INVALID_ARGUMENT', /whole/);
  });

  it('takes any datatype over the Open Inference Protocol', async () => {
    for (const [datatype, data] of [
      ['INT8', [1]],
      ['FP16', [1.5]],
      ['BYTES', ['a']],
    ]) {
      const inputs = [{ name: 'x', datatype, shape: [1], data }];
      assert.deepEqual((await cluster.call('/v2/models/model/infer', { inputs })).outputs, inputs);
    }
    const inputs = [{ name: 'x', datatype: 'BF16', shape: [1], data: [1] }];
    const refusal = await cluster.post('/v2/models/model/infer', { inputs });
    assert.match(await refusal.text(), /unknown datatype.*takes BOOL, UINT8/);
  });

  it('describes them on each protocol', async () => {
    const read = async (path: string): Promise<any> => (await cluster.fetch(path)).json();
    assert.deepEqual((await read('/v2/models/model')).inputs, [
      { name: 'x', datatype: 'FP64', shape: [-1] },
    ]);
    const { apis } = (await grpc.serviceMetadata()).reply;
    const args = (api: string) =>
      fromValue({ structValue: apis.find(({ name }) => name === api).input.attributes }).args;
    assert.deepEqual(args('tensor'), { dtype: null, shape: null });
    assert.deepEqual(args('table'), { orient: 'columns', columns: null });
    const { paths } = await read('/-/openapi.json');
    const row = (path: string) =>
      paths[path].post.responses[200].content['application/json'].schema.items;
    assert.deepEqual(row('/counts').properties.id, { type: ['integer', 'null'] });
    assert.ok(row('/table').additionalProperties.type.includes('string'));
  });
});
