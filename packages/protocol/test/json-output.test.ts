import assert from 'node:assert/strict';
import fc from 'fast-check';
import { unpack } from 'msgpackr';
import { packMsgpack, stringifyJson } from '../src/codec/json.js';

describe('results as JSON', () => {
  it('equal JSON.stringify for plain values', () => {
    const property = fc.property(fc.jsonValue(), (value) => {
      assert.equal(stringifyJson(value), JSON.stringify(value));
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
    const odd = { a: undefined, b: [undefined, () => 1, Number.NaN], c: new Date(0), d: Object(1) };
    assert.equal(stringifyJson(odd), JSON.stringify(odd));
  });

  it('hold collections, bytes and every digit, and leave the value as it was', () => {
    const value = { m: new Map([[1, new Set([2n ** 70n, -5n])]]), b: Buffer.of(1), s: '12n' };
    assert.equal(stringifyJson(value), '{"m":{"1":[1180591620717411303424,-5]},"b":[1],"s":"12n"}');
    assert.ok(value.m instanceof Map);
    assert.equal(stringifyJson({ toJSON: () => Float32Array.of(0.5) }), '[0.5]');
  });

  it('hold tensors as nested arrays', () => {
    const cases = [
      ['int64', [2, 1], BigInt64Array.of(2n ** 63n - 1n, 1n), '[[9223372036854775807],[1]]'],
      ['bool', [2], Uint8Array.of(1, 0), '[true,false]'],
      ['float16', [], Uint16Array.of(0x3e00), '1.5'],
      ['string', [2, 0], [], '[[],[]]'],
    ];
    for (const [type, dims, data, json] of cases) {
      assert.equal(stringifyJson({ type, dims, data }), json);
    }
  });

  it('name what they cannot hold', () => {
    const loop = { items: new Set() };
    loop.items.add(loop);
    assert.throws(() => stringifyJson(loop), /cycle/);
    assert.throws(() => stringifyJson({ file: new Blob([]) }), /A file cannot/);
    assert.throws(() => stringifyJson([Promise.resolve()]), /Await it/);
    assert.throws(() => stringifyJson({ type: 'string', dims: [2], data: [] }), /has 0 values/);
  });
});

describe('results as msgpack', () => {
  it('use only standard types', () => {
    const packed = packMsgpack({ a: [undefined, new Set([1]), Uint8Array.of(7)], b: undefined });
    assert.match(Buffer.from(packed).toString('hex'), /^81a16193c09101c40107$/);
  });

  it('keep 64-bit integers, dates and any key', () => {
    const value = { big: 2n ** 64n - 1n, at: new Date(5), inner: { constructor: 1, toJSON: 2 } };
    assert.deepEqual(unpack(Buffer.from(packMsgpack(value))), value);
  });
});
