import assert from 'node:assert/strict';
import { io } from '../src/io/io.js';
import { accepted, refused } from './read.js';

describe('io.tensor with no type', () => {
  const any = io.tensor();

  it('keeps the type of a tensor, and its data', async () => {
    const half = { type: 'float16', dims: [1], data: Uint16Array.of(0x3e00) };
    assert.equal((await accepted(any, half)).data, half.data);
    assert.deepEqual(await accepted(any, { ...half, data: [1.5] }), half);
  });

  it('takes the type of plain arrays from their values', async () => {
    const cases = [
      [[[1, 2]], 'float64', [1, 2], Float64Array.of(1, 2)],
      [{ dims: [1], data: [1] }, 'float64', [1], Float64Array.of(1)],
      [[], 'float64', [0], Float64Array.of()],
      [7, 'float64', [], Float64Array.of(7)],
      [[true, false], 'bool', [2], Uint8Array.of(1, 0)],
      [['a'], 'string', [1], ['a']],
      [[1, 2n ** 60n + 1n], 'int64', [2], BigInt64Array.of(1n, 2n ** 60n + 1n)],
      [[2n ** 63n, 1n], 'uint64', [2], BigUint64Array.of(2n ** 63n, 1n)],
      [[1n, 0.5], 'float64', [2], Float64Array.of(1, 0.5)],
      [Float32Array.of(1), 'float32', [1], Float32Array.of(1)],
      [[Int8Array.of(1), Int8Array.of(2)], 'int8', [2, 1], Int8Array.of(1, 2)],
    ] as const;
    for (const [input, type, dims, data] of cases) {
      assert.deepEqual(await accepted(any, input), { type, dims, data });
    }
  });

  it('names the place of a fault', async () => {
    assert.match(await refused(any, [1, 'a']), /^1: Expected a number/);
    assert.match(await refused(any, [null]), /^0: Expected a number/);
    assert.match(await refused(any, [[1, 2], [3]]), /^1: Expected an array of 2/);
    assert.match(await refused(any, { type: '__proto__', dims: [], data: [1] }), /^type: .*one of/);
    assert.match(await refused(any, { type: 'uint8', dims: [1], data: [256] }), /^data.0: /);
    assert.match(await refused(any, new Uint8Array(8)), /8 raw bytes/);
    assert.match(await refused(any, 'not JSON'), /Expected a tensor/);
    assert.match(await refused(io.tensor({ dims: [-1, 2] }), [1]), /Expected dims \[-1, 2\]/);
  });
});

describe('io.table with no columns', () => {
  const any = io.table();
  const csv = (text: string) => accepted(any, text);

  it('keeps every column and cell, and fills the gaps', async () => {
    assert.deepEqual(
      await accepted(any, [
        { a: 1, b: 2n },
        { c: true, a: 'x', b: 2n ** 60n },
      ]),
      [
        { a: 1, b: 2, c: null },
        { a: 'x', b: 2n ** 60n, c: true },
      ],
    );
    for (const empty of [[], {}, { a: [] }, 'a,b\n'])
      assert.deepEqual(await accepted(any, empty), []);
  });

  it('takes columns as arrays, typed arrays and tensors', async () => {
    const c = { type: 'bool', dims: [1], data: Uint8Array.of(1) };
    assert.deepEqual(await accepted(any, { a: ['x'], b: Float32Array.of(Number.NaN), c }), [
      { a: 'x', b: null, c: true },
    ]);
    assert.match(await refused(any, { c: { ...c, dims: [1, 1] } }), /^c.dims: Expected dims/);
  });

  it('takes any name as only a name', async () => {
    const rows = JSON.parse(
      '[{"__proto__":"a","constructor":null},{"__proto__":null,"constructor":"b"}]',
    );
    const inputs = [
      JSON.parse('[{"__proto__":"a"},{"constructor":"b"}]'),
      JSON.parse('{"__proto__":["a",null],"constructor":[null,"b"]}'),
      '__proto__,constructor\na,\n,b',
    ];
    for (const input of inputs) assert.deepEqual(await accepted(any, input), rows);
  });

  it('refuses what is no table', async () => {
    assert.match(await refused(any, [{ a: { b: 1 } }]), /^0.a: Expected text, a number/);
    assert.match(await refused(any, [[1]]), /^0: Expected a row/);
    assert.match(await refused(any, { a: [1], b: [] }), /^b: Has 0 values/);
    assert.match(await refused(any, { a: 1 }), /^a: Expected a column/);
  });

  it('refuses too many columns or cells, and rows that would be mostly gaps', async () => {
    const names = Array.from({ length: 16_385 }, (_, at) => `c${at}`);
    const wide = Object.fromEntries(names.map((name) => [name, []]));
    for (const input of [wide, [wide], names.join()]) {
      assert.match(await refused(any, input), /at most 16384 columns/);
    }
    const column = new Uint8Array(5_000_001);
    assert.match(await refused(any, { a: column, b: column }), /at most 10000000 cells/);
    const tall = `${names.slice(1).join()}\n${`x${','.repeat(16_383)}\n`.repeat(611)}`;
    assert.match(await refused(any, tall), /at most 10000000 cells/);
    const sparse = names.slice(0, 2000).map((name) => ({ [name]: 1 }));
    assert.match(await refused(any, sparse), /leave out 3998000/);
  });

  it('gives the cells of a CSV as text, whatever its separator or title', async () => {
    const rows = [
      { name: 'Li, Bo', zip: '007' },
      { name: 'Ada', zip: null },
    ];
    const files = [
      'name,zip\n"Li, Bo",007\nAda,\n',
      '\ufeffname;zip\r\nLi, Bo;007\r\nAda;',
      'sep=;\nname;zip\nLi, Bo;007\nAda;\n',
      'People\n\nname\tzip\nLi, Bo\t007\nAda\t\n',
      'People|\nname|zip\nLi, Bo|007\n|\nAda|\n',
    ];
    for (const file of files) assert.deepEqual(await csv(file), rows, file);
    assert.deepEqual(await csv(',a\n0,x\n'), [{ '': '0', a: 'x' }]);
    assert.deepEqual(await csv('text\na; b\nc\n'), [{ text: 'a; b' }, { text: 'c' }]);
  });

  it('refuses a CSV that could be read two ways', async () => {
    const faults = [
      ['', /Expected a header row/],
      ['a,b,a\n1,2,3', /two columns "a"/],
      ['a,b\n1', /Row 2 has 1 of the header's 2 cells/],
      ['a,b\n1,2,3\n4,5,6', /Row 2 goes on past the last column/],
      ['Who,,Pay,\na,b,c,d\n1,2,3,4', /Row 1 does not name every column/],
      ['a,b;c\n1,2;3', /separator could be/],
      ['price\n1,5\n2,5', /header could be row 1 or row 2/],
      ['name\nLi, Bo\nWu, An', /header could be row 1 or row 2/],
      ['a,b\nx,1\ny,2\nTotal,3', /total of the rows above/],
      ['{"a":1}\n{"a":2}', /received JSON/],
    ] as const;
    for (const [file, cause] of faults) assert.match(await refused(any, file), cause);
  });
});

describe('an integer column', () => {
  const table = io.table({ n: 'integer' });
  const cells = async (input: unknown) => (await accepted(table, input)).map(({ n }) => n);
  const big = 2n ** 53n + 1n;

  it('holds numbers, and BigInts only past 2^53', async () => {
    assert.deepEqual(await cells({ n: [1, 2n, null, big, `${big}`] }), [1, 2, null, big, big]);
    assert.deepEqual(await cells(`n,m\n3.0,\n"1,234,567",\n(5),\n1e+05,\n,x\n${big},`), [
      3,
      1_234_567,
      -5,
      100_000,
      null,
      big,
    ]);
  });

  it('never rounds', async () => {
    for (const n of [1.5, '3', 2 ** 60, 2n ** 63n, true]) {
      assert.match(await refused(table, [{ n }]), /^0.n: /);
    }
    assert.match(await refused(table, 'n\n1.5'), /Row 2, column "n": "1.5" is not a whole number/);
    assert.match(await refused(table, 'n\n1.23457E+15'), /may have lost digits/);
    assert.match(await refused(table, 'n\n9223372036854775808'), /too large for int64/);
    assert.match(await refused(table, 'n;m\n1.000;x'), /could be 1000 or 1.000/);
  });
});
