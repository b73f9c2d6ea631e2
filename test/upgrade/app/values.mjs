import { inspect } from 'node:util';

const VIEWS = [Int8Array, Uint8Array, Uint8ClampedArray, Int16Array, Uint16Array, Int32Array];
const WIDE_VIEWS = [Uint32Array, Float32Array, Float64Array];

const withStack = (error) => Object.assign(error, { stack: `${error.name}: ${error.message}` });

/** One of each kind of value that a handle carries and an actor's state holds. */
export function everyKindOfValue() {
  const shared = { seen: 'twice' };
  return {
    json: [null, true, 1.5, 2 ** 53 - 1, 'Grüße 🎭', { nested: [[]] }],
    notJson: [undefined, -0, Number.NaN, Number.NEGATIVE_INFINITY, 2n ** 70n, '\ud83c'],
    awkwardKeys: JSON.parse('{ "__proto__": 1, "constructor": 2, "toJSON": 3, "\\u0000": 4 }'),
    twice: [shared, shared],
    date: new Date(1_700_000_000_000),
    map: new Map([[{ key: 1n }, new Set(['a', new Date(0)])]]),
    regExp: /a+/giu,
    url: new URL('https://example.com/a?b=c'),
    searchParams: new URLSearchParams('a=1&a=2'),
    headers: new Headers({ accept: 'text/plain' }),
    error: Object.assign(withStack(new RangeError('too far', { cause: 'why' })), { code: 'E1' }),
    bytes: [Buffer.from('abc'), Uint8Array.of(1, 2).buffer, new DataView(new ArrayBuffer(2))],
    views: [...VIEWS, ...WIDE_VIEWS].map((View) => View.of(1, 100)),
    bigViews: [BigInt64Array.of(-1n), BigUint64Array.of(2n ** 63n)],
    tensor: { type: 'float32', dims: [1, 2], data: Float32Array.of(0.5, 2) },
    files: [
      new Blob(['a blob'], { type: 'text/plain' }),
      new File(['a file'], 'a.txt', { type: 'text/plain', lastModified: 1 }),
    ],
  };
}

/** Text that tells every type and byte, so that values can be compared across processes. */
export async function spellOut(values) {
  const contents = await Promise.all(values.files.map((file) => file.text()));
  return inspect([values, contents], { depth: null, sorted: true });
}
