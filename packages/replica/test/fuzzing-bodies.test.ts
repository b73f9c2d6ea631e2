import assert from 'node:assert/strict';
import { io } from '@troupe/sdk/io/io';
import fc from 'fast-check';
import { pack } from 'msgpackr';
import { decodeArguments } from '../src/input/decode-arguments.js';

const SEEDED = { seed: 13, numRuns: 1000 };
const HOLDER = { signal: new AbortController().signal, onEnd: (release) => release() };
const MULTIPART = 'multipart/form-data; boundary=x';

async function decode(body: Uint8Array | string, contentType: string, schema?): Promise<any> {
  const query = { origin: 'http', method: 'm', requestId: 'r', headers: '', contentType } as const;
  return (await decodeArguments({ ...query, body: Buffer.from(body) }, schema, HOLDER))[0];
}

/** Any other error would reach the client as a 500. */
async function assertDecodesOrRefuses(body: Uint8Array | string, type: string, schema?) {
  await decode(body, type, schema).catch((error) => assert.equal(error.status, 400, error.stack));
}

function damaged(bytes: Buffer) {
  const edits = fc.array(fc.tuple(fc.nat(bytes.length - 1), fc.nat(255)), { maxLength: 3 });
  return edits.map((all) => Object.assign(Buffer.from(bytes), Object.fromEntries(all)));
}

describe('a msgpack body', () => {
  it('is decoded or refused, however it is damaged', async () => {
    const values = fc.anything({ withDate: true, withTypedArray: true, maxDepth: 3 });
    const bodies = fc.oneof(
      fc.uint8Array(),
      values.chain((value) => damaged(Buffer.from(pack([value])))),
    );
    const survives = (body) => assertDecodesOrRefuses(body, 'application/msgpack');
    await fc.assert(fc.asyncProperty(bodies, survives), SEEDED);
  });
});

describe('a multipart body', () => {
  const head = (name: string) => `--x\r\nContent-Disposition: form-data; name=${name}\r\n`;

  it('gives back the names and bytes that fetch wrote', async () => {
    const names = fc.string({ unit: fc.constantFrom(...'aé日 ;="\''), minLength: 1 });
    const contents = fc.string({ unit: fc.constantFrom(...'a-\r\n\0é') });
    const property = fc.asyncProperty(names, names, contents, async (field, name, content) => {
      const form = new FormData();
      form.append(field, new File([content], name));
      const message = new Response(form);
      const type = message.headers.get('content-type')!;
      const file = (await decode(Buffer.from(await message.arrayBuffer()), type))[field];
      assert.deepEqual([file.name, await file.text()], [name, content]);
    });
    await fc.assert(property, { ...SEEDED, numRuns: 100 });
  });

  it('is decoded or refused, whatever the order of its pieces', async () => {
    const unit = fc.constantFrom(head('a'), '--x', '--x--', '\r\n', '\r\n\r\n', '-', '"', ';', 'v');
    const survives = (body) => assertDecodesOrRefuses(body, MULTIPART);
    await fc.assert(fc.asyncProperty(fc.string({ unit }), survives), SEEDED);
  });

  it('may have an empty part with no empty line, and a Windows path', async () => {
    const file = head('c; filename="C:\\new\\c.txt"');
    const body = `${head('a')}\r\n${head('b')}\r\nv\r\n\r\n${file}\r\n--x--`;
    const { a, b, c } = await decode(body, MULTIPART);
    assert.deepEqual([a, b, c.name, c.size], ['', 'v\r\n', 'c.txt', 0]);
  });

  it("keeps a file's charset for io.table", async () => {
    const part = `${head('f; filename=f')}Content-Type: text/csv; charset=windows-1251\r\n\r\n`;
    const body = Buffer.from(`${part}a\n\xc4\xe0\r\n--x--`, 'latin1');
    assert.deepEqual(await decode(body, MULTIPART, io.table({ a: 'string' })), [{ a: 'Да' }]);
  });

  it('is refused at its 10,001st part, and not read further', async () => {
    await assert.rejects(decode('--x\r\n'.repeat(2_000_000), MULTIPART), { status: 413 });
  });
});
