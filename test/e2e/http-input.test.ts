import assert from 'node:assert/strict';
import { createHash, randomBytes } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';
import { pack } from 'msgpackr';
import { expectError, fixture, onEveryLane, rawRequest, useCluster } from '../support/index.js';

const MIB = 1024 * 1024;
const NATS_MAX_PAYLOAD = MIB;
const BODY_LIMIT = 64 * MIB;
const FORM = 'application/x-www-form-urlencoded';
const JSON_TYPE = 'application/json';
const BYTES = 'application/octet-stream';

const digest = (bytes) => createHash('sha256').update(bytes).digest('hex');

onEveryLane('request bodies', (transport) => {
  const cluster = useCluster({ transport, app: fixture('core/http.ts') });

  const send = (type, body, headers = {}, path = '/input') =>
    cluster.fetch(path, {
      method: 'POST',
      body,
      headers: { ...(type && { 'content-type': type }), ...headers },
    });
  const received = async (type, body, headers?) => {
    const response = await send(type, body, headers);
    const answer = await response.text();
    assert.equal(response.status, 200, answer);
    return JSON.parse(answer).input;
  };

  it('reads JSON, also as a plain `curl -d` labels it', async () => {
    for (const type of [JSON_TYPE, 'Application/JSON; charset=utf-8', FORM]) {
      for (const value of [{ text: 'a=b&c é' }, [1, 2], 'quoted']) {
        assert.deepEqual(await received(type, JSON.stringify(value)), value);
      }
    }
  });

  it('reads JSON with a byte-order mark, CRLF or UTF-16 like clean JSON', async () => {
    const saved = '\ufeff{\r\n  "text": "é"\r\n}\r\n';
    const utf16 = () => Buffer.from(saved, 'utf16le');
    for (const type of [JSON_TYPE, FORM]) {
      for (const body of [Buffer.from(saved), utf16(), utf16().swap16()]) {
        assert.deepEqual(await received(type, body), { text: 'é' });
      }
    }
  });

  it('reads msgpack, text and bytes', async () => {
    assert.deepEqual(await received('application/msgpack', pack({ a: [1] })), { a: [1] });
    assert.equal(await received('text/plain', '{"not":"parsed"}'), '{"not":"parsed"}');
    assert.deepEqual(await received('image/png', Uint8Array.of(0, 255)), { bytes: [0, 255] });
  });

  it('reads forms, with their files', async () => {
    assert.deepEqual(await received(FORM, 'a=1&b=x+y%21'), { a: '1', b: 'x y!' });
    const form = new FormData();
    form.set('title', 'notes');
    form.set('upload', new File(['inside'], 'notes.txt'));
    assert.deepEqual(await received(undefined, form), {
      title: 'notes',
      upload: { file: 'notes.txt', text: 'inside' },
    });
  });

  it('decompresses gzip, deflate and br', async () => {
    const compressors = { gzip: gzipSync, deflate: deflateSync, br: brotliCompressSync };
    for (const [name, compress] of Object.entries(compressors)) {
      const headers = { 'content-encoding': name };
      assert.deepEqual(await received(JSON_TYPE, compress('{"a":1}'), headers), { a: 1 });
    }
  });

  it("echoes bodies around NATS's max_payload, and of 20 MiB, byte for byte", async () => {
    // A little below the limit too: there the body fits, but not with what is wrapped around it.
    const nearLimit = [-512, -256, -128, -64, -1, 0, 1].map((offset) => NATS_MAX_PAYLOAD + offset);
    for (const size of [...nearLimit, 20 * MIB]) {
      const body = randomBytes(size);
      const echoed = await (await send(BYTES, body, {}, '/echo')).arrayBuffer();
      assert.equal(digest(Buffer.from(echoed)), digest(body), `${size} bytes`);
    }
  });

  describe('that are bad', () => {
    afterEach('the same replica still serves', async () => {
      assert.deepEqual(await received(JSON_TYPE, '1'), 1);
      assert.equal((await cluster.metrics()).value('troupe_replica_restarts_total') ?? 0, 0);
    });

    it('refuses one that announces too many bytes, before any of them is sent', async () => {
      const headers = { 'content-length': BODY_LIMIT + 1 };
      const response = await rawRequest(`${cluster.url}/echo`, { method: 'POST', headers });
      assert.equal(response.statusCode, 413);
      const { error } = JSON.parse(await text(response));
      assert.equal(error.code, 'too_large');
      assert.match(error.message, /64 MiB|67108864/);
    });

    it('refuses a chunked one as it passes the limit', async () => {
      const options = { method: 'POST', headers: { 'transfer-encoding': 'chunked' } };
      const body = Buffer.alloc(BODY_LIMIT + 1);
      assert.equal((await rawRequest(`${cluster.url}/echo`, options, body)).statusCode, 413);
    });

    it('refuses one that passes the limit only once decompressed', async () => {
      const body = gzipSync(Buffer.alloc(BODY_LIMIT + 1), { level: 1 });
      await expectError(send(BYTES, body, { 'content-encoding': 'gzip' }), 413, 'too_large');
    });

    it('names what is malformed', async () => {
      const cases = [
        [/JSON/, JSON_TYPE, '{"text": '],
        [/JSON/, FORM, "{text: 'unquoted'}"],
        [/msgpack/i, 'application/msgpack', pack({ text: 'cut short' }).subarray(0, 9)],
        [/multipart/i, 'multipart/form-data; boundary=edge', 'no boundary in here'],
        [/gzip/, JSON_TYPE, 'not compressed', { 'content-encoding': 'gzip' }],
      ] as const;
      for (const [cause, type, body, headers] of cases) {
        const { message } = await expectError(send(type, body, headers), 400, 'invalid_input');
        assert.match(message, cause);
      }
    });

    it('takes nesting 256 deep, and refuses more', async () => {
      const json = (depth) => '['.repeat(depth) + ']'.repeat(depth);
      const arrayOfOne = 0x91;
      const msgpack = (depth) => Buffer.concat([Buffer.alloc(depth, arrayOfOne), pack(0)]);
      assert.equal(await (await send(JSON_TYPE, json(256), {}, '/echo')).text(), json(256));
      for (const depth of [257, 200_000]) {
        for (const [type, body] of [
          [JSON_TYPE, json(depth)],
          ['application/msgpack', msgpack(depth)],
        ]) {
          const { message } = await expectError(send(type, body), 400, 'invalid_input');
          assert.match(message, /256/);
        }
      }
    });
  });
});
