import assert from 'node:assert/strict';
import { elementCount, TENSOR_ARRAYS } from '@troupe/protocol/codec/tensor';
import fc from 'fast-check';
import { usePython } from './use-python.js';

const VALUES_PY = `
import collections, dataclasses, datetime, decimal, enum, numpy, pydantic

@dataclasses.dataclass
class Point:
    x: int
    tags: tuple

class Reading(pydantic.BaseModel):
    level: float
    point: list[int]

class Colour(str, enum.Enum):
    RED = "red"

def cycle():
    items = []
    items += [items, items]
    return items

def echo(value): return value
def evaluate(expression, value=None): return eval(expression)

LAYOUTS = {
    "big-endian": lambda a: a.astype(a.dtype.newbyteorder(">")),
    "column-major": lambda a: a.copy(order="F"),
    "strided": lambda a: numpy.stack([a, a], axis=-1)[..., 0],
    "backwards": lambda a: numpy.flip(numpy.flip(a).copy()) if a.ndim else a,
}
def rearrange(array, layout):
    assert array.flags.writeable and array.flags.aligned
    return LAYOUTS[layout](array)
`;

const text = fc.oneof(
  fc.string({ unit: 'binary' }),
  fc.constantFrom('\0', '__proto__', 'toJSON', 'constructor', 'value', '\ud83d', 'a\0'),
);

const tensor = fc
  .tuple(fc.constantFrom(...Object.keys(TENSOR_ARRAYS)), fc.array(fc.nat(3), { maxLength: 4 }))
  .chain(([type, dims]) => {
    const Elements = TENSOR_ARRAYS[type];
    const length = elementCount(dims) * (Elements.BYTES_PER_ELEMENT ?? 1);
    const size = { minLength: length, maxLength: length };
    const data =
      type === 'string'
        ? fc.array(text, size)
        : fc
            .uint8Array({ ...size, max: type === 'bool' ? 1 : 255 })
            .map(({ buffer }) => new Elements(buffer));
    return data.map((data) => ({ type, dims, data }));
  });

const { anything } = fc.letrec((tie) => ({
  anything: fc.oneof(
    { maxDepth: 4 },
    fc.oneof(
      fc.constantFrom(null, true, false, 2 ** 53, -(2 ** 53), 2 ** 53 + 2, 1e21),
      text,
      fc.double(),
      fc.maxSafeInteger(),
      fc.bigInt({ min: 2n ** 53n + 1n, max: 2n ** 300n }).chain((n) => fc.constantFrom(n, -n)),
      fc.date({ min: new Date('0001-01-01Z'), max: new Date('9999-12-31Z'), noInvalidDate: true }),
      fc.uint8Array(),
      tensor,
    ),
    fc.array(tie('anything'), { maxLength: 5 }),
    fc.array(fc.tuple(text, tie('anything')), { maxLength: 5 }).map(Object.fromEntries),
  ),
}));

describe('values that cross to Python', () => {
  const { make } = usePython({ 'values.py': VALUES_PY });
  let values: any;
  before(async () => {
    values = await make('./values.py');
  });

  it('come back as they went', async () => {
    const property = fc.asyncProperty(fc.array(anything, { maxLength: 4 }), async (sent) => {
      assert.deepEqual(await Promise.all(sent.map((value) => values.echo(value))), sent);
    });
    await fc.assert(property, { seed: 15, numRuns: 500 });
  });

  it('come back the same from an array of any type, shape and layout', async () => {
    const layout = fc.constantFrom('big-endian', 'column-major', 'strided', 'backwards');
    const property = fc.asyncProperty(tensor, layout, async (sent, layout) => {
      fc.pre(sent.type !== 'string' || layout !== 'big-endian');
      assert.deepEqual(await values.rearrange(sent, layout), sent);
    });
    await fc.assert(property, { seed: 15, numRuns: 1500 });
  });

  it('arrive as what Python code expects', async () => {
    const arrivals: [unknown, string][] = [
      [
        [1, 1.5, 2 ** 53, 2 ** 54, undefined],
        '[1, 1.5, 9007199254740992, 1.8014398509481984e+16, None]',
      ],
      [{ absent: undefined, big: -(2n ** 64n) }, "{'absent': None, 'big': -18446744073709551616}"],
      [
        new Date(1500),
        'datetime.datetime(1970, 1, 1, 0, 0, 1, 500000, tzinfo=datetime.timezone.utc)',
      ],
      [
        [Buffer.from('abc').subarray(1), new Blob(['d']), new File(['e'], 'f')],
        "[b'bc', b'd', b'e']",
      ],
      [new Float32Array([1, 2, 3]).subarray(1), 'array([2., 3.], dtype=float32)'],
      [new BigUint64Array([1n]), 'array([1], dtype=uint64)'],
      [new Uint8ClampedArray(1), 'array([0], dtype=uint8)'],
      [new Map([['a', new Set([1])]]), "{'a': [1]}"],
    ];
    for (const [sent, seen] of arrivals)
      assert.equal(await values.evaluate('repr(value)', sent), seen);
    assert.deepEqual(await values.echo(new Int16Array(0)), {
      type: 'int16',
      dims: [0],
      data: new Int16Array(0),
    });
  });

  it('cannot be streams', async () => {
    await assert.rejects(
      values.echo(new Blob(['a']).stream()),
      /Cannot send a ReadableStream to Python/,
    );
  });

  it("return as JavaScript's own", async () => {
    const returns = {
      '(numpy.float32(0.5), numpy.int8(-3), numpy.bool_(True), numpy.str_("a"))': [
        0.5,
        -3,
        true,
        'a',
      ],
      '[2**53, 2**53 + 1, numpy.uint64(2**64 - 1)]': [2 ** 53, 2n ** 53n + 1n, 2n ** 64n - 1n],
      '[numpy.float64("-inf"), numpy.float16("nan")]': [-Infinity, NaN],
      'Point(1, (Colour.RED,))': { x: 1, tags: ['red'] },
      'Reading(level=2, point=[3])': { level: 2, point: [3] },
      'collections.Counter([7, numpy.int64(8), Colour.RED])': { 7: 1, 8: 1, red: 1 },
      'bytearray(b"a")': new Uint8Array([97]),
      'numpy.array([["a", "bc"]]).T': { type: 'string', dims: [2, 1], data: ['a', 'bc'] },
      'datetime.datetime.fromisoformat("1970-01-01T02:00+02:00")': new Date(0),
      '10**5000': 10n ** 5000n,
    };
    for (const [expression, value] of Object.entries(returns)) {
      assert.deepEqual(await values.evaluate(expression), value, expression);
    }
  });

  it('are refused by type and path, and fail nothing else', async () => {
    const results = {
      '{"a": [1, {2}]}': /type set .*at result\.a\[1\]/,
      'Point(decimal.Decimal(1), ())': /type decimal\.Decimal .*at result\.x/,
      '[datetime.datetime.now()]': /no time zone .*at result\[0\]/,
      '{"a": {(1, 2): 3}}': /key of type tuple .*at result\.a\)/,
      '{1: 1, "1": 2}': /two keys with one name/,
      'numpy.zeros(2, complex)': /array of complex128/,
      'numpy.array([None])': /array of object/,
      'numpy.ma.array([1], mask=[True])': /MaskedArray/,
      'numpy.datetime64("2020")': /numpy\.datetime64/,
      '[(n for n in ())]': /type generator/,
      'cycle()': /a cycle/,
    };
    for (const [expression, message] of Object.entries(results)) {
      await assert.rejects(values.evaluate(expression), { name: 'TypeError', message }, expression);
    }
    const cycle: unknown[] = [];
    cycle.push(cycle);
    const unreadable = Object.assign(new Blob(['a']), {
      arrayBuffer: () => Promise.reject(new Error('gone')),
    });
    const inputs: [unknown, RegExp][] = [
      [{ a: [() => {}] }, /a function .*at arguments\[0\]\.a\[0\]/],
      [Promise.resolve(), /a Promise/],
      [new Date(NaN), /invalid Date/],
      [new Date(8e15), /out of range|too large/],
      [new Map([[1, 2]]), /keys that are not text/],
      [{ type: 'int8', dims: [3], data: new Int8Array(2) }, /2 elements with dims \[3\]/],
      [cycle, /a cycle/],
      [unreadable, /gone/],
      [Object.defineProperty(new Blob([]), 'size', { value: 2 ** 30 }), /over 500 MiB/],
    ];
    for (const [input, message] of inputs) await assert.rejects(values.echo(input), { message });
    assert.equal(await values.echo('alive'), 'alive');
  });

  it('may be large, or as deep as a request can be', async () => {
    const data = Float64Array.from({ length: 2 ** 20 }, (_, index) => index);
    const deep = Array.from({ length: 256 }).reduce((inner) => ({ inner }), 1n << 60n);
    const sent = [{ type: 'float64', dims: [1024, 1024], data }, 'é'.repeat(2 ** 20), deep];
    assert.deepEqual(await values.echo(sent), sent);
  });

  it('are copied at the call, and keep their order behind a Blob', async () => {
    const reused = new Uint8Array([1]);
    const note = (value) => values.evaluate('LAYOUTS.setdefault("seen", []).append(value)', value);
    const calls = [note(new Blob([reused])), note(reused)];
    reused[0] = 2;
    await Promise.all([...calls, note(reused)]);
    assert.deepEqual(await values.evaluate('[v[0] for v in LAYOUTS["seen"]]'), [1, 1, 2]);
  });
});
