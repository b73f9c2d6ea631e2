// Results for clients in any language. Between Troupe's own processes, values use codec.ts.
import { Packr } from 'msgpackr';
import { type Format, toPlainData } from './plain-data.js';

const packr = new Packr({ useRecords: false, variableMapSize: true, encodeUndefinedAsNil: true });

const MSGPACK: Format = {
  isBinary: true,
  bigint: (value) => (value >= -(2n ** 63n) && value < 2n ** 64n ? value : String(value)),
};

/**
 * `JSON.stringify`, except that a typed array or `Set` is an array, a `Map` an object, a tensor
 * nested arrays, and a `BigInt` a number with all its digits. `undefined` is `null`.
 */
export function stringifyJson(value: unknown): string {
  // Node.js 20 cannot write raw digits, so they go as strings behind a mark that no data can guess.
  let mark: string | undefined;
  const plain = toPlainData(value, {
    isBinary: false,
    bigint(digits) {
      mark ??= crypto.randomUUID();
      return mark + digits;
    },
  });
  const json = JSON.stringify(plain) ?? 'null';
  return mark ? json.replace(new RegExp(`"${mark}(-?\\d+)"`, 'g'), '$1') : json;
}

/** The same data as `stringifyJson`, but bytes stay bytes and a `Date` is a standard timestamp. */
export function packMsgpack(value: unknown): Uint8Array {
  return packr.pack(toPlainData(value, MSGPACK));
}
