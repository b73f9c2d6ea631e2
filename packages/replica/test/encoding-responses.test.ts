import assert from 'node:assert/strict';
import { validateHeaderName, validateHeaderValue } from 'node:http';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { ensureSerializableResponse } from '../src/output/ensure-serializable-response.js';

function call(result: unknown, verb = 'GET') {
  const listeners = new Set<() => void>();
  const onCancel = (listener) => listeners.add(listener) && (() => listeners.delete(listener));
  const invocation: any = { query: { origin: 'http', verb }, rootPath: '', onCancel };
  return {
    reply: (async () => ensureSerializableResponse(result, {} as any, invocation))(),
    cancel: () => {
      for (const listener of listeners) listener();
    },
  };
}

async function send(result: unknown, verb?: string) {
  const { head, body } = await call(result, verb).reply;
  const chunks: Uint8Array[] = [];
  if (body instanceof Uint8Array) chunks.push(body);
  else for (let chunk = await body.next(); chunk; chunk = await body.next()) chunks.push(chunk);
  return { ...head, bytes: Buffer.concat(chunks) };
}

/** In two chunks, the second of which comes late. */
function streamOf(bytes: Buffer, cut: number) {
  return ReadableStream.from(
    (async function* () {
      yield bytes.subarray(0, cut);
      await nextTurn();
      yield bytes.subarray(cut);
    })(),
  );
}

describe("a Response's content-encoding", () => {
  const codings = fc.constantFrom<[string, (bytes: Buffer) => Buffer]>(
    ['gzip', gzipSync],
    ['deflate', deflateSync],
    ['deflate', deflateRawSync],
    ['BR', brotliCompressSync],
    ['br, gzip', (bytes) => gzipSync(brotliCompressSync(bytes))],
    ['zstd', (bytes) => Buffer.concat([Buffer.from('28b52ffd', 'hex'), bytes])],
  );
  const texts = fc
    .tuple(fc.oneof(fc.json(), fc.lorem(), fc.string()), fc.constantFrom(1, 500))
    .map(([text, times]) => Buffer.from(`${text} and more`.repeat(times)));
  const cuts = fc.option(fc.nat(40));

  async function isKept(coding: string, bytes: Buffer, cut: number | null) {
    const headers = { 'content-encoding': coding };
    const sent = await send(new Response(cut === null ? bytes : streamOf(bytes, cut), { headers }));
    assert.deepEqual(sent.bytes, bytes);
    return sent.headers.includes('content-encoding');
  }

  it('stays on compressed bytes and goes from plain ones, whole or streamed', async () => {
    const property = fc.asyncProperty(codings, texts, cuts, async ([name, compress], text, cut) => {
      assert.equal(await isKept(name, compress(text), cut), true);
      assert.equal(await isKept(name, text, cut), false);
    });
    await fc.assert(property, { seed: 11, numRuns: 300 });
  });

  it('stays where the bytes cannot tell: an unknown coding, a range, and HEAD', async () => {
    assert.equal(await isKept('aes128gcm', Buffer.from('text'), null), true);
    const headers = { 'content-encoding': 'gzip' };
    const range = await send(new Response('middle', { status: 206, headers }));
    const head = await send(new Response(null, { headers }), 'HEAD');
    for (const sent of [range, head]) assert.ok(sent.headers.includes('gzip'));
  });

  it('is not waited for once the call is cancelled', async () => {
    let isStopped = false;
    const silent = new ReadableStream({
      cancel: () => {
        isStopped = true;
      },
    });
    const { reply, cancel } = call(new Response(silent, { headers: { 'content-encoding': 'br' } }));
    cancel();
    await reply;
    assert.ok(isStopped);
  });
});

describe("a reply's head", () => {
  const anything = fc.oneof(
    fc.anything({
      withBigInt: true,
      withBoxedValues: true,
      withMap: true,
      withNullPrototype: true,
    }),
    fc.constantFrom(Symbol('a'), () => {}, 'a\r\nb: c', '\u0001', '日本'),
  );
  const mostly = (usual: fc.Arbitrary<unknown>) =>
    fc.oneof({ weight: 3, arbitrary: usual }, anything);
  const word = mostly(fc.constantFrom('X-A', 'location', 'content-encoding', 'gzip'));
  const fields = fc.record({
    status: mostly(fc.constantFrom(200, 200, 204, 302, 599, 100, 101, 600, 999, 200.5)),
    headers: mostly(fc.array(fc.tuple(word, word), { maxLength: 2 })),
    body: mostly(fc.constant(null)),
    type: mostly(fc.constant('default')),
  });
  const bases = fc.constantFrom(
    () => ({ [Symbol.toStringTag]: 'Response' }),
    () => new Response('a'),
    () => new Blob(['a']),
  );

  it('holds a valid status and headers or is refused, whatever a result imitates', async () => {
    let sent = 0;
    const throwing = fc.option(fc.constantFrom('status', 'headers', 'body', 'type'), { freq: 2 });
    const property = fc.asyncProperty(bases, fields, throwing, async (base, values, thrower) => {
      const result = base();
      for (const [name, value] of Object.entries(values)) {
        const get = () => (name === thrower ? assert.fail('A getter threw') : value);
        Object.defineProperty(result, name, { get });
      }
      const head = await send(result).catch(() => undefined);
      if (!head) return;
      sent++;
      assert.ok(Number.isInteger(head.status) && head.status >= 200 && head.status <= 599);
      for (const [at, text] of head.headers.entries()) {
        assert.equal(typeof text, 'string');
        if (at % 2 === 0) validateHeaderName(text);
        else validateHeaderValue('name', text);
      }
    });
    await fc.assert(property, { seed: 12, numRuns: 1000 });
    assert.ok(sent > 100 && sent < 900, `${sent} were sent`);
  });

  it("stops the body's producer when it is refused", async () => {
    let isStopped = false;
    const response = new Response(
      new ReadableStream({
        cancel: () => {
          isStopped = true;
        },
      }),
    );
    Object.defineProperty(response, 'status', { value: 999 });
    await assert.rejects(send(response), /from 200 to 599, not 999/);
    assert.ok(isStopped);
  });
});
