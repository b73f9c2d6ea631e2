// Each is made anew on both sides of a handle call, so that the two can be compared.
export const VALUES: Record<string, () => unknown> = {
  json: () => ({ text: 'π 🎭', numbers: [0, -1.5, 2 ** 53 - 1], nested: { no: false, nil: null } }),
  oddNumbers: () => [Number.NaN, Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY],
  undefined: () => undefined,
  nestedUndefined: () => ({ missing: undefined, list: [undefined, null] }),
  date: () => new Date('2024-02-29T12:00:00.123Z'),
  bigint: () => [1n, -(2n ** 63n), 2n ** 100n],
  map: () =>
    new Map<unknown, unknown>([
      [1, 'number'],
      ['1', new Map([[{ a: 1 }, 2n]])],
    ]),
  set: () => new Set([1, 'two', new Date(3)]),
  url: () => new URL('https://example.com/a?b=c#d'),
  typedArrays: () => [
    ...[Int8Array, Uint8Array, Uint8ClampedArray, Int16Array, Uint16Array].map((type) =>
      type.of(1, 2, 127),
    ),
    ...[Int32Array, Uint32Array, Float32Array, Float64Array].map((type) => type.of(1, 2.5, 65536)),
    ...[BigInt64Array, BigUint64Array].map((type) => type.of(1n, 2n ** 62n)),
  ],
  subarrays: () => [
    Uint8Array.of(1, 2, 3, 4).subarray(1, 2),
    Float64Array.of(1, 2, 3, 4).subarray(1, 3),
    Int16Array.of(1, 2, 3).subarray(3),
  ],
  tensor: () => ({ type: 'float32', dims: [1, 2], data: Float32Array.of(0.25, -1) }),
  large: () => Float32Array.from({ length: 1_000_000 }, (_, index) => index),
  protoKey: () => JSON.parse('{"__proto__":{"polluted":true}}'),
};
