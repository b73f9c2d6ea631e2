import assert from 'node:assert/strict';
import fc from 'fast-check';
import { decodeValue, encodeValue } from '../src/codec/codec.js';
import { float16ToNumber, numberToFloat16 } from '../src/codec/tensor.js';

const roundTrip = async (value: unknown): Promise<any> => decodeValue(await encodeValue(value));

describe('encoding values', () => {
  it('keeps any mix of the supported types', async () => {
    const key = fc.oneof(fc.string(), fc.constantFrom('__proto__', 'constructor', 'toJSON', '\0'));
    const values = [
      fc.double(),
      fc.integer(),
      fc.maxSafeInteger(),
      fc.string({ unit: fc.nat(0xffff).map((code) => String.fromCharCode(code)) }),
      fc.constantFrom(null, undefined, true),
      fc.bigInt(),
      fc.date({ noInvalidDate: true }),
    ];
    const anything = fc.anything({
      key,
      values,
      withMap: true,
      withSet: true,
      withTypedArray: true,
    });
    await fc.assert(
      fc.asyncProperty(anything, async (value) => assert.deepEqual(await roundTrip(value), value)),
      { seed: 2, numRuns: 1000 },
    );
  });

  it('sends only a subarray, into a buffer of its own', async () => {
    const part = await roundTrip(Float64Array.of(1, 2, 3, 4).subarray(1, 3));
    assert.deepEqual([part, part.buffer.byteLength], [Float64Array.of(2, 3), 16]);
  });

  it('keeps errors, URLs, files and top-level requests', async () => {
    const sent = Object.assign(new RangeError('no', { cause: 'why' }), { code: 'E_NO' });
    const [error, url, file] = await roundTrip([
      sent,
      new URL('http://a/b'),
      new File(['hi'], 'a.txt'),
    ]);
    assert.ok(error instanceof RangeError);
    assert.deepEqual([error, error.stack], [sent, sent.stack]);
    assert.deepEqual([url.href, file.name, await file.text()], ['http://a/b', 'a.txt', 'hi']);

    const request = await roundTrip(
      new Request('http://a/', { method: 'PUT', body: 'x', headers: { a: '1' } }),
    );
    assert.deepEqual(
      [request.method, request.headers.get('a'), await request.text()],
      ['PUT', '1', 'x'],
    );
  });

  it('turns other instances into plain data', async () => {
    class Point {
      x = 1;
      norm() {}
    }
    assert.deepEqual(await roundTrip(new Point()), { x: 1 });
  });

  it('names what it cannot send, and where', () => {
    const cycle: any = { list: [] };
    cycle.list.push(cycle);
    assert.throws(() => encodeValue({ a: [0, () => 1] }), /a function .*\.a\[1\]/);
    assert.throws(() => encodeValue(cycle), /a cycle .*\.list\[0\]/);
    assert.throws(() => encodeValue({ late: Promise.resolve() }), /a Promise/);
    assert.throws(() => encodeValue({ inner: new Response('') }), /below the top level/);
  });

  it('converts every half-precision number both ways', () => {
    for (let bits = 0; bits < 0x10000; bits++) {
      const value = float16ToNumber(bits);
      if (!Number.isNaN(value)) assert.equal(numberToFloat16(value), bits);
    }
    assert.deepEqual([0x3c00, 0x7bff, 0x0001].map(float16ToNumber), [1, 65504, 2 ** -24]);
  });
});
