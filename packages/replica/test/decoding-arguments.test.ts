import assert from 'node:assert/strict';
import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import { encodeValue } from '@troupe/protocol/codec/codec';
import { io } from '@troupe/sdk/io/io';
import { type } from 'arktype';
import fc from 'fast-check';
import { Packr, pack } from 'msgpackr';
import * as v from 'valibot';
import { z } from 'zod';
import { decodeArguments } from '../src/input/decode-arguments.js';
import { validateOutput } from '../src/output/validate-output.js';

const JSON_TYPE = 'application/json';
const FORM = 'application/x-www-form-urlencoded';
const MSGPACK = 'application/msgpack';
const HOLDER = { signal: new AbortController().signal, onEnd: (release) => release() };

function queryOf(body, contentType, more = {}) {
  const base = { origin: 'http', method: 'm', requestId: 'r', headers: '' } as const;
  return { ...base, body: Buffer.from(body), contentType, maxBodyBytes: 1000, ...more };
}

async function decode(body, contentType, schema?, more?): Promise<any> {
  return (await decodeArguments(queryOf(body, contentType, more), schema, HOLDER))[0];
}

async function decodeForm(parts, schema?) {
  const form = new FormData();
  for (const [name, part] of parts) form.append(name, part);
  const message = new Response(form);
  return decode(await message.arrayBuffer(), message.headers.get('content-type'), schema);
}

const invalid = (message) => ({ status: 400, code: 'invalid_input', message });

describe('decoding a body', () => {
  it('takes small JSON without a promise', () => {
    const schema = z.object({ a: z.number() });
    assert.deepEqual(decodeArguments(queryOf('{"a":1}', JSON_TYPE), schema, HOLDER), [{ a: 1 }]);
    assert.deepEqual(decodeArguments(queryOf('', undefined), undefined, HOLDER), []);
  });

  it('goes by its type', async () => {
    const cases = [
      ['{"a":"\ufffd"}', 'Application/LD+JSON; charset=UTF-8', { a: '\ufffd' }],
      ['\ufeff[1]', JSON_TYPE, [1]],
      [Buffer.from('["é"]', 'utf16le'), JSON_TYPE, ['é']],
      [Buffer.from('\ufeff{}', 'utf16le').swap16(), FORM, {}],
      [' "a=b"', FORM, 'a=b'],
      ['-1.5', FORM, -1.5],
      ['a=1&b=%C3%A9+x&a=2', FORM, { a: ['1', '2'], b: 'é x' }],
      ['__proto__=1', FORM, JSON.parse('{"__proto__":"1"}')],
      [pack({ a: [1n, 2n ** 60n] }), MSGPACK, { a: [1, 2n ** 60n] }],
      ['{"a":1}', 'text/plain', '{"a":1}'],
      [[0xe9], 'text/csv; charset="iso-8859-1"', 'é'],
      ['{}', undefined, Uint8Array.of(123, 125)],
    ];
    for (const [body, type, value] of cases) assert.deepEqual(await decode(body, type), value);
  });

  it('reads multipart as other clients write it', async () => {
    const parts = [
      'Content-Type: text/plain; charset=iso-8859-1\r\nContent-Disposition: form-data; name=a\r\n\r\n\xe9',
      "Content-Disposition: form-data; name=b; filename=x; filename*=utf-8''%C3%A9.txt\r\n\r\n",
      'content-disposition: form-data;filename="../a\\"b; c";name="c"\r\n\r\n\r\n-x',
      'Content-Disposition: form-data; name="d"\r\n\r\n\xff\xfe\xfd',
      'Content-Disposition: form-data; name="e"; filename=""\r\n\r\n',
    ];
    const body = `preamble\r\n${parts.map((part) => `--x\r\n${part}\r\n`).join('')}--x--`;
    const type = 'multipart/form-data; boundary="x"';
    const { a, b, c, d, e } = await decode(Buffer.from(body, 'latin1'), type);
    assert.deepEqual([a, b.name, c.name, await c.text()], ['é', 'é.txt', 'a"b; c', '\r\n-x']);
    assert.deepEqual([d.size, e], [3, undefined]);
    for (let length = 1; length < body.length; length++) {
      await assert.rejects(decode(body.slice(0, length), type), invalid(/not valid multipart/));
    }
  });

  it('gives bytes that share no buffer with other requests', async () => {
    assert.equal((await decode('abc', 'image/png')).buffer.byteLength, 3);
  });

  it('gives `call` the query string when there is no body', async () => {
    const call = (url, schema?) => decode('', undefined, schema, { method: 'call', url });
    assert.deepEqual(await call('/'), {});
    assert.deepEqual(await call('/?n=1&q=a?b'), { n: '1', q: 'a?b' });
    assert.deepEqual(await call('/?n=1', z.object({ n: z.number() })), { n: 1 });
  });

  it('decompresses within the limit', async () => {
    const packers = [
      ['gzip', gzipSync],
      ['deflate', deflateSync],
      ['deflate', deflateRawSync],
      ['BR', brotliCompressSync],
    ] as const;
    for (const [contentEncoding, compress] of packers) {
      const send = (body) => decode(body, 'text/plain', undefined, { contentEncoding });
      assert.equal((await send(compress('a'.repeat(1000)))).length, 1000);
      await assert.rejects(send(compress('a'.repeat(1001))), { status: 413 });
      await assert.rejects(send(compress('abcdef').subarray(0, -3)), { status: 400 });
    }
    await assert.rejects(decode('a', FORM, undefined, { contentEncoding: 'lz' }), { status: 415 });
  });

  it('allows nesting 256 deep and no more', async () => {
    const json = (depth) => `${'['.repeat(depth)}${']'.repeat(depth)}`;
    const msgpack = (depth) => [...Array(depth - 1).fill(0x91), 0x90];
    await decode(json(256), JSON_TYPE);
    await decode(msgpack(256), MSGPACK);
    await decode(JSON.stringify(['\\', `"${json(300)}`]), JSON_TYPE);
    await assert.rejects(decode(json(257), JSON_TYPE), invalid(/nesting/));
    await assert.rejects(decode(msgpack(257), MSGPACK), invalid(/nesting/));
  });

  it('names the cause when it is malformed', async () => {
    const cases = [
      ['{"a":', JSON_TYPE, /not valid JSON/],
      [[0x22, 0xe9, 0x22], JSON_TYPE, /not valid UTF-8/],
      [[0xdd, 0x7f, 0xff, 0xff, 0xff], MSGPACK, /ends in the middle/],
      [[1, 2], MSGPACK, /goes on after/],
      [new Packr({ useRecords: true }).pack({ a: 1 }), MSGPACK, /extension type 114/],
      ['--x\r\n', 'multipart/form-data; boundary=x', /not valid multipart/],
      ['--x\r\n', 'multipart/form-data', /no boundary/],
    ];
    for (const [body, type, cause] of cases)
      await assert.rejects(decode(body, type), invalid(cause));
  });

  it('reads any msgpack value, and refuses any that is cut short', async () => {
    const value = fc.jsonValue().filter((each) => !/__proto__|-0/.test(fc.stringify(each)));
    const property = fc.asyncProperty(value, fc.nat(), async (sent, cut) => {
      const packed = pack(JSON.parse(JSON.stringify([sent])));
      assert.equal(JSON.stringify(await decode(packed, MSGPACK)), JSON.stringify([sent]));
      const start = packed.subarray(0, 1 + (cut % (packed.length - 1)));
      await assert.rejects(decode(start, MSGPACK), invalid(/ends in the middle/));
    });
    await fc.assert(property, { seed: 5, numRuns: 200 });
  });
});

describe('decoding for a schema', () => {
  it('gives io.file the raw body, whatever it looks like, or the one file of a form', async () => {
    for (const type of [JSON_TYPE, FORM, undefined]) {
      assert.equal(await (await decode('{"a', type, io.file())).text(), '{"a');
    }
    const part = ['any', new File(['x'], 'é.txt')];
    assert.equal((await decodeForm([part, ['note', 'hi']], io.file())).name, 'é.txt');
    await assert.rejects(decodeForm([part, part], io.file()), invalid(/one file/));
  });

  it('tells CSV from JSON for io.table', async () => {
    const table = io.table({ a: 'number' });
    for (const body of ['"a"\n1', '[Draft]\na\n1', '[{"a":1}]', '{"a":[1]}']) {
      for (const type of [FORM, 'text/plain', undefined]) {
        assert.deepEqual(await decode(body, type, table), [{ a: 1 }]);
      }
      assert.deepEqual(await decodeForm([['f', new File([body], 'f')]], table), [{ a: 1 }]);
    }
  });

  it('keeps every bit of 64-bit integers, and leaves other fields alone', async () => {
    const schema = io.fields({ ids: io.tensor({ type: 'int64' }), n: z.number(), s: z.string() });
    const body = '{"s":"\\" 9007199254740993","ids":[-9007199254740993,1],"n":10000000000000000}';
    const { ids, n, s } = await decode(body, JSON_TYPE, schema);
    assert.deepEqual([[...ids.data], n, s], [[-9007199254740993n, 1n], 1e16, '" 9007199254740993']);
  });

  it('reads each part of a form as its schema needs', async () => {
    const schema = io.fields({
      zip: z.string(),
      count: v.number(),
      loud: type('boolean'),
      tags: z.array(z.string()),
      sizes: z.array(z.number()),
      limit: z.number().optional(),
      options: z.object({ k: z.number() }),
      x: io.tensor({ type: 'int8' }),
    });
    const parts = [
      ...new URLSearchParams('zip=123&count=3&loud=on&tags=7&sizes=1&sizes=2&limit=&x=[1]'),
      ['options', new Blob(['{"k":1}'], { type: JSON_TYPE })],
    ];
    assert.deepEqual(await decodeForm(parts, schema), {
      ...{ zip: '123', count: 3, loud: true, tags: ['7'], sizes: [1, 2], options: { k: 1 } },
      x: { type: 'int8', dims: [1], data: Int8Array.of(1) },
    });
  });

  it("reports a form's fault in the reading that was meant", async () => {
    const schema = z.object({ n: z.number().min(0), s: z.string().min(5) });
    await assert.rejects(decode('n=-1&s=12', FORM, schema), invalid(/n: Too small.* s: Too small/));
  });

  it('lists paths and causes for every library, and only so many', async () => {
    const schemas = [
      z.object({ a: z.array(z.number()) }),
      v.object({ a: v.array(v.number()) }),
      type({ a: 'number[]' }),
    ];
    for (const schema of schemas) {
      const body = JSON.stringify({ a: [1, ...Array(500).fill('x')] });
      const error = await decode(body, JSON_TYPE, schema).catch((thrown) => thrown);
      assert.deepEqual([error.status, error.details[0].path], [400, ['a', 1]]);
      assert.match(error.details[0].message, /number/);
      assert.ok(error.details.length <= 50);
    }
  });

  it("blames the client for a gRPC call, and the code for a handle's call or a result", async () => {
    const body = await encodeValue(['x']);
    const isBug = (error) => error.status === undefined && /expected number/.test(error.message);
    await assert.rejects(decode(body, undefined, z.number(), { origin: 'rpc' }), { status: 400 });
    await assert.rejects(decode(body, undefined, z.number(), { origin: 'handle' }), isBug);
    assert.throws(() => validateOutput(z.number(), 'x'), isBug);
  });
});
