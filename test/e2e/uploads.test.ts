import assert from 'node:assert/strict';
import { once } from 'node:events';
import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import { defer, eventually, expectError, fixture, Gate, useCluster } from '../support/index.js';
import { expectStatus, GrpcClient } from './grpc-client.js';
import { json } from './grpc-content.js';
import { openUpload } from './open-upload.js';

const LINES = ['{"text":"café"}', '{"text":"二","stars":5}'];
const NOTES = [
  { text: 'café', stars: 3 },
  { text: '二', stars: 5 },
];
const NDJSON = `${LINES.join('\n')}\n`;

describe('a streamed upload', () => {
  const args = ['--receive-timeout-ms', '1000'];
  const cluster = useCluster({ app: fixture('inputs/app.ts'), args, grpc: true });
  const post = (path: string, body: string | Buffer, headers = {}) =>
    cluster.fetch(path, { method: 'POST', body: body as string, headers });
  const read = async (path: string, body: string | Buffer, headers = {}) =>
    (await post(path, body, headers)).json();
  const refusal = async (status: number, ...request: Parameters<typeof post>) =>
    (await expectError(post(...request), status)).message;

  for (const [form, body] of Object.entries({
    'no last line end': LINES.join('\n'),
    CRLF: `${LINES.join('\r\n')}\r\n`,
    'blank lines': `\n${LINES.join('\n \t\n\n')}\n\n`,
    'a byte-order mark on each joined file': LINES.map((line) => `\ufeff${line}\n`).join(''),
    'UTF-16': Buffer.from(`\ufeff${NDJSON}`, 'utf16le'),
  })) {
    it(`reads NDJSON with ${form}`, async () => {
      assert.deepEqual(await read('/notes', body), NOTES);
    });
  }

  it('is empty with no body', async () => {
    assert.deepEqual(await cluster.call('/notes'), []);
  });

  it('is decompressed as it comes, and is not whole if that was cut short', async () => {
    for (const [coding, compress] of [
      ['gzip', gzipSync],
      ['br', brotliCompressSync],
      ['deflate', deflateSync],
      ['deflate', deflateRawSync],
    ] as const) {
      const headers = { 'content-encoding': coding };
      const body = compress(NDJSON);
      assert.deepEqual(await read('/notes', body, headers), NOTES);
      assert.match(await refusal(400, '/direct', body.subarray(0, -3), headers), /not valid/);
    }
    await refusal(415, '/notes', NDJSON, { 'content-encoding': 'rot13' });
  });

  it('is decompressed no further once its call is over, though it holds no item', async () => {
    // 16 GiB of blank lines, which arrive as one piece.
    const members = Array(1024).fill(gzipSync(Buffer.alloc(2 ** 24, '\n')));
    const headers = { 'content-encoding': 'gzip, gzip', 'x-request-timeout-ms': '300' };
    await refusal(504, '/shout', gzipSync(Buffer.concat(members)), headers);
    await eventually(async () => {
      const labels = { method: 'shout' };
      assert.equal((await cluster.metrics()).value('troupe_deployment_requests_total', labels), 1);
    });
  });

  it('names the line that is wrong, and what to do', async () => {
    assert.match(await refusal(400, '/notes', `${NDJSON}\n{"text":`), /^Line 4 is not valid JSON/);
    assert.match(await refusal(400, '/notes', LINES.join('')), /--data-binary/);
    assert.match(await refusal(400, '/notes', JSON.stringify(NOTES, null, 1)), /Send NDJSON/);
    assert.match(
      await refusal(400, '/notes', Buffer.from(NDJSON, 'latin1')),
      /Line 1 is not UTF-8/,
    );
    const form = { 'content-type': 'multipart/form-data; boundary=b' };
    assert.match(await refusal(415, '/notes', NDJSON, form), /not a form/);
  });

  it('is held to maxItemBytes before the line has ended', async () => {
    assert.deepEqual(await read('/few', '"123456"\r\n'), ['123456']);
    const { body, response } = openUpload(`${cluster.url}/few`);
    body.write('"a"\n"123456789');
    assert.match((await expectError(response, 413)).message, /^Line 2 .* 8 bytes \(maxItemBytes\)/);
    assert.deepEqual(await read('/sizes', '0123456789'), [4, 4, 2]);
  });

  it('is held to maxBytes, whether declared, chunked or compressed', async () => {
    const lines = '"a"\n'.repeat(10);
    assert.equal((await read('/few', lines)).length, 10);
    const chunked = openUpload(`${cluster.url}/few`);
    chunked.body.write(`${lines}\n`);
    const compressed = post('/few', gzipSync(lines.repeat(9)), { 'content-encoding': 'gzip' });
    for (const response of [post('/few', `${lines}\n`), chunked.response, compressed]) {
      assert.match((await expectError(response, 413)).message, /40 bytes \(maxBytes\)/);
    }
  });

  it('is asked for only once middleware has passed it', async () => {
    const refused = openUpload(`${cluster.url}/notes?intruder`, { expect: '100-continue' });
    let wasAsked = false;
    refused.body.on('continue', () => {
      wasAsked = true;
    });
    await expectError(refused.response, 401);
    assert.equal(wasAsked, false);

    const { body, response } = openUpload(`${cluster.url}/notes`, { expect: '100-continue' });
    await once(body, 'continue');
    body.end(NDJSON);
    assert.equal((await response).headers.get('x-guarded'), 'yes');
    assert.deepEqual(await (await response).json(), NOTES);
  });

  it('gets 408 when its client stalls, and not when its handler does', async () => {
    const gate = new Gate();
    const held = post(`/direct?gate=${gate.path}`, Buffer.alloc(2 ** 22));
    // One after the other, so that the held upload has waited for longer than either.
    for (const id of ['stalled', 'stalled-too']) {
      const { body, response } = openUpload(`${cluster.url}/direct`, { 'x-request-id': id });
      body.write('some');
      await expectError(response, 408, 'receive_timeout');
      const progress = await cluster.call('/progress', { id });
      assert.deepEqual(progress, { bytes: 4, ending: 'receive_timeout' });
    }
    gate.open();
    assert.equal((await (await held).json()).bytes, 2 ** 22);
  });

  it('feeds a batch item by item, and counts as one request', async () => {
    assert.equal(await (await post('/doubled', '1\n2\n3\n')).text(), '2\n4\n6\n');
    await eventually(async () => {
      const labels = { method: 'doubled' };
      assert.equal((await cluster.metrics()).value('troupe_deployment_requests_total', labels), 1);
    });
  });

  it('is one item over gRPC', async () => {
    const client = new GrpcClient(cluster.grpcAddress);
    defer(() => client.close());
    assert.deepEqual(await client.call('notes', json({ text: 'café' })), json([NOTES[0]]));
    await expectStatus(client.start({ api_name: 'notes', ...json({}) }), 'INVALID_ARGUMENT');
  });

  it('has a query string, like any request', async () => {
    const pairs = [
      ['a', '1'],
      ['a', 'é ?'],
      ['b', ''],
    ];
    assert.deepEqual(await cluster.call('/query?a=1&a=%C3%A9+?&b'), pairs);
    assert.deepEqual(await cluster.call('/query'), []);
  });
});
