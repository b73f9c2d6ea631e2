import assert from 'node:assert/strict';
import { type } from 'arktype';
import * as v from 'valibot';
import { z } from 'zod';
import { api } from '../src/api.js';
import { io } from '../src/io/io.js';
import { shapeOf } from '../src/io/shape.js';
import { accepted, refused } from './read.js';

describe('io.tensor', () => {
  const pairs = io.tensor({ type: 'float32', dims: [-1, 2] });
  const tensor = { type: 'float32', dims: [2, 2], data: Float32Array.of(1, 2, 3, 4) };

  it('takes nested arrays, the object form, and a tensor of another type', async () => {
    const inputs = [
      JSON.parse('[[1, 2], [3, 4]]'),
      [Float32Array.of(1, 2), Float32Array.of(3, 4)],
      { ...tensor, data: [1, 2, 3, 4] },
      { type: 'int64', dims: [2, 2], data: BigInt64Array.of(1n, 2n, 3n, 4n) },
    ];
    for (const input of inputs) assert.deepEqual(await accepted(pairs, input), tensor);
  });

  it('does not copy a tensor that is right already', async () => {
    assert.equal((await accepted(pairs, tensor)).data, tensor.data);
  });

  it('takes no rows, a scalar, and each kind of element', async () => {
    assert.deepEqual((await accepted(pairs, [])).dims, [0, 2]);
    assert.deepEqual((await accepted(io.tensor({ type: 'int8', dims: [] }), 7)).dims, []);
    const cases = [
      ['bool', [true, 0], Uint8Array.of(1, 0)],
      ['float16', [1.5], Uint16Array.of(0x3e00)],
      ['uint64', ['18446744073709551615', 1], BigUint64Array.of(2n ** 64n - 1n, 1n)],
      ['string', ['a'], ['a']],
    ] as const;
    for (const [type, input, data] of cases) {
      assert.deepEqual((await accepted(io.tensor({ type }), input)).data, data);
    }
  });

  it('names the place of a fault', async () => {
    assert.match(await refused(pairs, [[1, 2], [3]]), /^1: Expected an array of 2/);
    assert.match(await refused(pairs, JSON.parse('[[1,2],[3,"4"]]')), /^1.1: Expected a number/);
    assert.match(await refused(pairs, [[1, 2, 3]]), /Expected dims \[-1, 2\], received \[1, 3\]/);
    assert.match(await refused(pairs, { ...tensor, data: [1] }), /^data: .* take 4 values/);
    assert.match(await refused(pairs, { ...tensor, type: 'int8' }), /^type: Expected float32/);
    assert.match(await refused(pairs, { ...tensor, dims: [-2, -2] }), /^dims: /);
    assert.match(await refused(pairs, new Uint8Array(8)), /8 raw bytes/);
  });

  it('never wraps, truncates or overflows a value', async () => {
    const misfits = { uint8: 256, int32: 1.5, uint32: -1, int64: 2 ** 60, float32: 1e39, bool: 2 };
    for (const [type, value] of Object.entries(misfits)) {
      assert.match(await refused(io.tensor({ type: type as 'int8' }), [value]), /^0: /);
    }
  });

  it('allocates nothing for a size that is only claimed', async () => {
    const any = io.tensor({ type: 'float64' });
    const wide = (first) => [first, ...Array(9999).fill(0)];
    assert.match(await refused(any, wide(wide(wide(0)))), /^1: Expected an array of 10000/);
    assert.match(await refused(any, { dims: [1e9, 1e9], data: [] }), /received 0/);
    assert.match(await refused(any, { dims: [1e9, 0], data: [] }), /too large/);
  });
});

describe('io.table', () => {
  const table = io.table({ age: 'number', name: 'string' });
  const rows = [
    { age: 3, name: 'a' },
    { age: null, name: 'b' },
  ];

  it('takes rows or columns, and drops other columns', async () => {
    assert.deepEqual(await accepted(table, [{ ...rows[0], more: 1 }, rows[1]]), rows);
    assert.deepEqual(await accepted(table, { name: ['a', 'b'], age: [3n, Number.NaN] }), rows);
  });

  it('refuses a missing key, a wrong type and ragged columns', async () => {
    assert.match(await refused(table, [rows[0], { name: 'b' }]), /^1.age: .* received nothing/);
    assert.match(await refused(table, [{ age: '3', name: 'a' }]), /^0.age: Expected a number/);
    assert.match(await refused(table, { age: [1, 2], name: ['a'] }), /^name: Has 1 values/);
    assert.match(await refused(table, [[3, 'a']]), /^0: Expected a row with age, name/);
  });
});

describe('io.file', () => {
  const wav = io.file({ types: ['audio/wav'], maxBytes: 16 });
  const bytes = Buffer.from('RIFF\n\0\0\0WAVE');

  it('knows a type by its other names, by a wildcard, and by its first bytes', async () => {
    await accepted(wav, new Blob(['x'], { type: 'audio/x-wav' }));
    await accepted(io.file({ types: ['image/*'] }), new Blob(['x'], { type: 'image/avif' }));
    const file = await accepted(wav, new File([bytes], 'a', { type: 'application/octet-stream' }));
    assert.deepEqual([file.name, file.type, file.size], ['a', 'audio/wav', 12]);
  });

  it('refuses another type, an unknown one, too many bytes, and text', async () => {
    assert.match(await refused(wav, new Blob([bytes], { type: 'image/png' })), /"image\/png"/);
    assert.match(await refused(wav, new File(['x'], 'a.wav')), /unknown type/);
    assert.match(await refused(wav, new Uint8Array(17)), /17 bytes, and the limit is 16/);
    assert.match(await refused(wav, 'a.wav'), /Expected a file/);
  });
});

describe('io.fields', () => {
  const form = io.fields({
    a: z.string().refine(async (text) => text !== ''),
    b: v.optional(v.object({ c: v.number() })),
    d: type('number[]'),
  });

  it('joins schemas of any library, async ones too', async () => {
    assert.deepEqual(await accepted(form, { a: 'x', d: [1], other: 1 }), { a: 'x', d: [1] });
    assert.match(await refused(form, { a: '', b: { c: '' }, d: [''] }), /^a: .*\nb.c: .*\nd.0: /);
  });
});

describe('the shape of a schema', () => {
  it('is JSON Schema where the library has it, even around a part that has none', () => {
    const schemas = [z.object({ n: z.number(), at: z.date() }), type({ n: 'number', at: 'Date' })];
    for (const schema of schemas) {
      const { jsonSchema }: any = shapeOf(schema, 'input');
      assert.deepEqual(jsonSchema.properties.n, { type: 'number' });
    }
    assert.deepEqual(shapeOf(v.string(), 'input'), { kind: 'json' });
  });

  it('follows the direction into fields', () => {
    const schema = io.fields({ n: z.string().pipe(z.coerce.number()) });
    const typeOf = (direction) => (shapeOf(schema, direction) as any).fields.n.jsonSchema.type;
    assert.deepEqual([typeOf('input'), typeOf('output')], ['string', 'number']);
  });
});

describe('declaring an api', () => {
  it('calls the handler on the instance, when it is called directly', () => {
    const instance = {
      base: 1,
      add: api(function (this: { base: number }, more: number) {
        return this.base + more;
      }),
    };
    assert.equal(instance.add(2), 3);
  });

  it('names a slip at once', () => {
    const slips: [(...args: any[]) => unknown, unknown[], RegExp][] = [
      [api, [z.string(), () => 1], /as an option/],
      [api, [{ inputs: z.string() }, () => 1], /no option "inputs"/],
      [api, [{ input: { a: z.string() } }, () => 1], /must be a Standard Schema/],
      [api, [{}], /takes a function/],
      [io.tensor, [{ type: 'float' }], /one of float32/],
      [io.tensor, [{ type: 'int8', shape: [1] }], /no option "shape"/],
      [io.table, [{ a: 'int' }], /column "a"/],
      [io.file, [{ types: ['png'] }], /image\/\*/],
      [io.fields, [{ a: 'string' }], /"a" is not a Standard Schema/],
    ];
    for (const [declare, args, message] of slips) assert.throws(() => declare(...args), message);
  });
});
