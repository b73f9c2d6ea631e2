import { numberToFloat16, type TensorType } from '@troupe/protocol/codec/tensor';
import { expected, Refusal } from '../issues.js';

/** Gives what the tensor's array stores for a value. Never wraps, truncates or overflows. */
export type ElementReader = (value: unknown) => number | bigint | string | Refusal;

function float(type: string, overflowsAt: number, store = (value: number) => value): ElementReader {
  return (value) => {
    const number = typeof value === 'bigint' ? Number(value) : value;
    if (typeof number !== 'number') return new Refusal(expected('a number', value));
    const overflows = Math.abs(number) >= overflowsAt && Number.isFinite(number);
    return overflows ? new Refusal(`${number} is too large for ${type}`) : store(number);
  };
}

function integer(min: number, max: number): ElementReader {
  return (value) => {
    const number = typeof value === 'bigint' ? Number(value) : (value as number);
    if (Number.isInteger(number) && number >= min && number <= max) return number;
    return new Refusal(expected(`a whole number from ${min} to ${max}`, value));
  };
}

/** Digits in a string count too: that is how JavaScript clients keep every bit. */
function wideInteger(min: bigint, max: bigint): ElementReader {
  return (value) => {
    if (Number.isInteger(value) && !Number.isSafeInteger(value)) {
      return new Refusal(`${value} may have lost digits as a float. Send it as an integer`);
    }
    const isWhole =
      typeof value === 'bigint' ||
      Number.isInteger(value) ||
      (typeof value === 'string' && /^-?\d{1,20}$/.test(value));
    const whole = isWhole ? BigInt(value as bigint) : undefined;
    if (whole !== undefined && whole >= min && whole <= max) return whole;
    return new Refusal(expected(`a whole number from ${min} to ${max}`, whole ?? value));
  };
}

export const ELEMENT_READERS: Readonly<Record<TensorType, ElementReader>> = {
  float16: float('float16', 65520, numberToFloat16),
  float32: float('float32', 2 ** 128 - 2 ** 103),
  float64: float('float64', Number.POSITIVE_INFINITY),
  int8: integer(-(2 ** 7), 2 ** 7 - 1),
  int16: integer(-(2 ** 15), 2 ** 15 - 1),
  int32: integer(-(2 ** 31), 2 ** 31 - 1),
  int64: wideInteger(-(2n ** 63n), 2n ** 63n - 1n),
  uint8: integer(0, 2 ** 8 - 1),
  uint16: integer(0, 2 ** 16 - 1),
  uint32: integer(0, 2 ** 32 - 1),
  uint64: wideInteger(0n, 2n ** 64n - 1n),
  bool: (value) =>
    typeof value === 'boolean' || value === 0 || value === 1
      ? Number(value)
      : new Refusal(expected('true or false', value)),
  string: (value) => (typeof value === 'string' ? value : new Refusal(expected('text', value))),
};
