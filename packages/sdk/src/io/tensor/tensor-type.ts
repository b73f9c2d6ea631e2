// The type of a tensor whose schema declares none.
import { TENSOR_ARRAYS, type TensorType } from '@troupe/protocol/codec/tensor';

export const TYPE_NAMES = Object.keys(TENSOR_ARRAYS).join(', ');

/** The other types borrow an array: `Uint8Array` is `uint8` and not `bool`, and so on. */
const ARRAY_TYPES = (Object.keys(TENSOR_ARRAYS) as TensorType[]).filter(
  (type) => type !== 'float16' && type !== 'bool' && type !== 'string',
);

export function isTensorType(type: unknown): type is TensorType {
  return typeof type === 'string' && Object.hasOwn(TENSOR_ARRAYS, type);
}

/** Nothing for all but a typed array. */
export function typeOfArray(value: unknown): TensorType | undefined {
  if (!ArrayBuffer.isView(value)) return undefined;
  return ARRAY_TYPES.find((type) => value instanceof TENSOR_ARRAYS[type]);
}

/** By the innermost arrays. The first value decides, and any that does not fit is refused later. */
export function typeOfValues(rows: readonly ArrayLike<unknown>[]): TensorType {
  const [firstRow] = rows;
  const arrayType = typeOfArray(firstRow);
  if (arrayType && rows.every((row) => typeOfArray(row) === arrayType)) return arrayType;
  if (typeof firstRow?.[0] === 'string') return 'string';
  if (typeof firstRow?.[0] === 'boolean') return 'bool';
  return typeOfNumbers(rows);
}

/** `float64`, unless a `BigInt` among whole numbers shows that every bit counts. */
function typeOfNumbers(rows: readonly ArrayLike<unknown>[]): TensorType {
  let type: TensorType = 'float64';
  for (const row of rows) {
    for (let at = 0; at < row.length; at++) {
      const value = row[at];
      if (typeof value !== 'bigint') {
        if (!Number.isSafeInteger(value)) return 'float64';
      } else if (type !== 'uint64') type = value >= 2n ** 63n ? 'uint64' : 'int64';
    }
  }
  return type;
}
