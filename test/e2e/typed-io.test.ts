import assert from 'node:assert/strict';
import { gzipSync } from 'node:zlib';
import { pack, unpack } from 'msgpackr';
import {
  eventually,
  expectError,
  fixture,
  onBothTransports,
  useCluster,
} from '../support/index.js';

const CURL = 'application/x-www-form-urlencoded';

onBothTransports('typed input and output', (transport) => {
  const cluster = useCluster({
    transport,
    app: fixture('typed-io.ts'),
    args: ['--max-body-bytes', '100000'],
  });
  const send = (path, body, type, headers = {}) =>
    cluster.fetch(path, { method: 'POST', body, headers: { 'content-type': type, ...headers } });
  const logged = (text) => eventually(() => JSON.stringify(cluster.logs).includes(text));

  it('gives the handler, and then the client, what the schemas leave', async () => {
    assert.deepEqual(await cluster.call('/greet', { name: 'Al' }), { greeting: 'hello Al' });
  });

  it('names each path and cause of invalid input', async () => {
    const response = cluster.post('/greet', { name: '', times: 1.5 });
    const { details } = await expectError(response, 400, 'invalid_input');
    assert.deepEqual(
      details.map(({ path }) => path),
      [['name'], ['times']],
    );
    assert.match(details[1].message, /expected int/);
  });

  it("keeps a bad result and a bad handle call in the log, as the code's fault", async () => {
    for (const path of ['/badOutput', '/badHandleCall']) {
      const error = await expectError(cluster.post(path), 500, 'internal');
      assert.doesNotMatch(JSON.stringify(error), /score|dims/);
    }
    await logged('does not match the output schema. score:');
    await logged('A handle passed invalid input to double');
  });

  it('checks each chunk of a stream', async () => {
    const headers = { accept: 'text/event-stream' };
    const events = await cluster.call('/stream', { values: [1, 'two', 3] }, { headers });
    assert.match(events, /^data: 1\n\nevent: error\n/);
    assert.doesNotMatch(events, /two|data: 3|event: end/);
  });

  it('reads a query string for a schema', async () => {
    assert.deepEqual(await (await cluster.fetch('/?n=41')).json(), { next: 42 });
    await expectError(cluster.fetch('/?n=many'), 400);
  });

  it('carries a tensor through a handle and back to nested arrays', async () => {
    assert.equal(await (await send('/double', '[[1,2],[3,4]]', CURL)).text(), '[[2,4],[6,8]]');
    assert.deepEqual(await cluster.call('/double', { dims: [1, 2], data: [1, 2] }), [[2, 4]]);
  });

  it('keeps every bit of 64-bit integers, in JSON and in msgpack', async () => {
    const ids = [2n ** 63n - 1n, -(2n ** 53n) - 1n];
    assert.equal(await (await send('/ids', `[${ids}]`, CURL)).text(), `[${ids}]`);
    const type = 'application/msgpack';
    const response = await send('/ids', pack(ids), type, { accept: type });
    assert.deepEqual(unpack(Buffer.from(await response.arrayBuffer())), ids);
  });

  it("reads a spreadsheet's CSV as curl sends it, or says where it is ambiguous", async () => {
    const csv = (pay) =>
      Buffer.from(`Payroll;;\r\n\r\nName;Pay;OK\r\nJosé;${pay};WAHR\r\n`, 'latin1');
    const rows = await (await send('/people', csv('1.234,5'), CURL)).json();
    assert.deepEqual(rows, [{ name: 'José', pay: 1234.5, ok: true }]);
    const { message } = await expectError(send('/people', csv('1.234'), CURL), 400);
    assert.match(message, /Row 4, column "pay": "1.234" could be 1234 or 1.234/);
  });

  it('names a Parquet or gzip file that is sent as a table, and what it accepts', async () => {
    const parquet = Buffer.from('PAR1\x15\x04\x15\x20\x15\x24\x4c\x15\x04\x00PAR1', 'latin1');
    const { message } = await expectError(send('/people', parquet, CURL), 400);
    assert.match(message, /This is a Parquet file. A table is accepted as CSV, TSV, or JSON/);
    const packed = gzipSync('name,pay,ok\nAl,1,true');
    assert.match((await expectError(send('/people', packed, CURL), 400)).message, /a gzip file/);
    const labelled = await send('/people', packed, CURL, { 'content-encoding': 'gzip' });
    assert.deepEqual(await labelled.json(), [{ name: 'Al', pay: 1, ok: true }]);
  });

  it('takes a raw file, and gives one', async () => {
    const png = Buffer.from('89504e470d0a1a0a00ff', 'hex');
    const response = await send('/image', png, CURL);
    assert.equal(response.headers.get('content-type'), 'image/png');
    assert.deepEqual(Buffer.from(await response.arrayBuffer()), png);
    await expectError(send('/image', 'words', 'text/plain'), 400);
  });

  it('takes a form of a file, a number and a table', async () => {
    const body = new FormData();
    body.set('file', new File(['ab'], 'ré.txt'));
    body.set('copies', '2');
    body.set('people', new File(['name,pay,ok\nAl,1,true\n'], 'people.csv'));
    const post = () => cluster.fetch('/upload', { method: 'POST', body });
    assert.deepEqual(await (await post()).json(), { name: 'ré.txt', text: 'abab', people: 1 });
    body.set('file', new File([new Uint8Array(101)], 'big'));
    assert.deepEqual((await expectError(post(), 400)).details[0].path, ['file']);
  });

  it('answers with a form when a field of the result is a file', async () => {
    const form = await (await cluster.post('/report')).formData();
    const file = form.get('file') as File;
    assert.deepEqual(
      [file.name, await file.text(), form.get('ids')],
      ['report.txt', 'a\nb', '[1,2]'],
    );
  });

  it('holds a compressed body to the limit', async () => {
    const post = (text) =>
      send('/echo', gzipSync(text), 'text/plain', { 'content-encoding': 'gzip' });
    assert.deepEqual(await (await post('hi')).json(), { input: 'hi' });
    await expectError(post(' '.repeat(100_001)), 413, 'too_large');
  });
});
