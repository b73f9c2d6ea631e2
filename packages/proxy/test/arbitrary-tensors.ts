import assert from 'node:assert/strict';
import {
  elementCount,
  numberToFloat16,
  TENSOR_ARRAYS,
  type TensorType,
} from '@troupe/protocol/codec/tensor';
import { ServeError } from '@troupe/shared/errors/serve-error';
import fc from 'fast-check';

export const SEEDED = { seed: 20_241, numRuns: 300 };

const integers = (min: number, max: number) => fc.integer({ min, max });
export const text = fc.string({ unit: 'binary', maxLength: 50 });

const ELEMENTS: Record<TensorType, fc.Arbitrary<unknown>> = {
  bool: integers(0, 1),
  uint8: integers(0, 255),
  uint16: integers(0, 65_535),
  uint32: integers(0, 2 ** 32 - 1),
  uint64: fc.bigInt(0n, 2n ** 64n - 1n),
  int8: integers(-128, 127),
  int16: integers(-32_768, 32_767),
  int32: integers(-(2 ** 31), 2 ** 31 - 1),
  int64: fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n),
  float16: fc.float().map(numberToFloat16),
  float32: fc.float(),
  float64: fc.double(),
  string: text,
};

export function dataOf(type: TensorType, length: number): fc.Arbitrary<any> {
  const elements = fc.array(ELEMENTS[type], { minLength: length, maxLength: length });
  return elements.map((items) => (TENSOR_ARRAYS[type] as ArrayConstructor).from(items));
}

export function tensors(types: readonly TensorType[], minRank = 0): fc.Arbitrary<any> {
  const shapes = fc.array(integers(0, 5), { minLength: minRank, maxLength: 3 });
  return fc
    .tuple(fc.constantFrom(...types), shapes)
    .chain(([type, dims]) =>
      dataOf(type, elementCount(dims)).map((data) => ({ type, dims, data })),
    );
}

/** The bytes with a few of them changed. */
export function damaged(bytes: Buffer): fc.Arbitrary<Buffer> {
  const edit = fc.tuple(fc.nat(bytes.length - 1), integers(0, 255));
  return fc.array(edit, { minLength: 1, maxLength: 4 }).map((edits) => {
    const copy = Buffer.from(bytes);
    for (const [at, byte] of edits) copy[at] = byte;
    return copy;
  });
}

export function assertRefused(decode: () => unknown, message: RegExp, status = 400) {
  assert.throws(decode, { name: 'ServeError', status, message });
}

/** Any other error would reach the client as a 500. */
export function assertDecodesOrRefuses(decode: () => unknown) {
  try {
    decode();
  } catch (error) {
    if (!(error instanceof ServeError && error.status === 400)) throw error;
  }
}
