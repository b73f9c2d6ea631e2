// biome-ignore-all lint/suspicious/noControlCharactersInRegex: these are signatures of binary files
// Files that people send where a CSV belongs. Read as text, each would give a misleading message.
import { guessMediaType } from '../media-type.js';

/** A tar archive's mark comes after the name of its first file. */
const SNIFFED_BYTES = 263;

const ACCEPTED = 'A table is accepted as CSV, TSV, or JSON rows or columns';
const EXPORT = 'Export it as CSV, and send that';
const UNPACK = 'Unpack it, and send the CSV';

/** Signatures are strict, so that a CSV whose first column is PAR1 or ORC is still read. */
const FORMATS: readonly (readonly [signature: RegExp, name: string, remedy: string])[] = [
  [/^PAR1[\0\x15]/, 'a Parquet file', EXPORT],
  [/^(ARROW1\0\0|FEA1\0|\xff\xff\xff\xff)/, 'an Arrow or Feather file', EXPORT],
  [/^ORC\n?[\0-\x08\x11]/, 'an ORC file', EXPORT],
  [/^Obj\x01/, 'an Avro file', EXPORT],
  [/^\x93NUMPY/, 'a NumPy file', EXPORT],
  [/^\x89HDF\r\n\x1a/, 'an HDF5 file', EXPORT],
  [/^\x80[\x02-\x05]/, 'a Python pickle', EXPORT],
  [/^SQLite format 3\0/, 'a SQLite database', EXPORT],
  [
    /^(PK\x03\x04|\xd0\xcf\x11\xe0)/,
    'a workbook or an archive',
    'Save the sheet as CSV, and send that',
  ],
  [/^\x1f\x8b/, 'a gzip file', `${UNPACK}, or send it with "Content-Encoding: gzip"`],
  [/^\x28\xb5\x2f\xfd/, 'a Zstandard file', UNPACK],
  [/^BZh[1-9]1AY&SY/, 'a bzip2 file', UNPACK],
  [/^\xfd7zXZ\0/, 'an xz file', UNPACK],
  [/^(7z\xbc\xaf\x27\x1c|Rar!\x1a\x07|.{256}\0ustar)/s, 'an archive', UNPACK],
];

/** Says what the file is and what to send instead, if its first bytes show that it is no CSV. */
export function describeOtherFormat(bytes: Uint8Array): string | undefined {
  const start = Buffer.from(bytes.subarray(0, SNIFFED_BYTES));
  const characters = start.toString('latin1');
  const [, name, remedy] = FORMATS.find(([signature]) => signature.test(characters)) ?? [];
  if (name) return `This is ${name}. ${ACCEPTED}. ${remedy}`;
  const type = guessMediaType(start, '');
  return type && `This is a file of type ${type}. ${ACCEPTED}`;
}
