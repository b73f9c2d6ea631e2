import assert from 'node:assert/strict';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import Papa from 'papaparse';
import { readNumber } from '../src/io/csv/numbers.js';
import { io } from '../src/io/io.js';
import { accepted, refused } from './read.js';

const SEEDED = { seed: 15, numRuns: 500 };
const pairs = io.table({ a: 'string', b: 'string' });

describe('reading any CSV', () => {
  it('gives the rows that papaparse wrote, under any title and with any separator', async () => {
    const cell = fc.string({ unit: fc.constantFrom(...'xé ,;\t|"\n'), minLength: 1 });
    const rows = fc.array(fc.record({ a: cell, b: cell }, { noNullPrototype: true }), {
      minLength: 1,
    });
    const titles = fc.array(
      fc.constantFrom('', 'Pay, by name', '5" of rain; more', '"Draft" 2', 'a'),
    );
    const delimiters = fc.constantFrom(...',;\t|');
    const property = fc.asyncProperty(rows, titles, delimiters, async (table, title, delimiter) => {
      // Spaces around an unquoted cell do not count, and papaparse does not quote for a tab.
      const csv = Papa.unparse(table, { delimiter, quotes: (text) => /^\s|\s$/.test(text) });
      assert.deepEqual(await accepted(pairs, [...title, csv].join('\r\n')), table);
    });
    await fc.assert(property, SEEDED);
  });

  it('gives rows or issues for any text or bytes, and never throws', async () => {
    const table = io.table({ a: 'number', b: 'boolean' });
    const unit = fc.constantFrom(...'",;\t\n\r .-=(\0\ufeff', 'a', 'b', '1', '234', 'Total');
    const texts = fc.tuple(
      fc.constantFrom('', 'a,b\n', 'b;a\n'),
      fc.string({ unit, maxLength: 30 }),
    );
    const files = fc.oneof(
      texts.map((parts) => parts.join('')),
      fc.uint8Array(),
    );
    const property = fc.asyncProperty(files, async (file) => {
      const result = await table['~standard'].validate(file);
      if (result.issues) assert.ok(result.issues.length > 0);
      else for (const { a } of result.value) assert.ok(a === null || Number.isFinite(a));
    });
    await fc.assert(property, { ...SEEDED, numRuns: 2000 });
  });

  it('reads a number as Intl writes it, in each way of grouping', () => {
    const locales = Object.entries({
      en: '.',
      'en-IN': '.',
      'de-CH': '.',
      de: ',',
      fr: ',',
      sv: ',',
    } as const);
    const formats = locales.map(([locale, mark]) => ({
      intl: new Intl.NumberFormat(locale),
      mark,
    }));
    const numbers = fc.integer().map((whole) => whole / 1000);
    const property = fc.property(fc.constantFrom(...formats), numbers, ({ intl, mark }, number) =>
      assert.equal(readNumber(intl.format(number), mark), number),
    );
    fc.assert(property, SEEDED);
  });
});

describe('a file that is no CSV', () => {
  const bytes = (start: string) => Buffer.from(start, 'latin1');
  const files = {
    Parquet: bytes('PAR1\x15\x04\x15\x20'),
    'Arrow or Feather': bytes('ARROW1\0\0\xff\xff\xff\xff'),
    'an Arrow': bytes('\xff\xff\xff\xff\xa8\0\0\0'),
    Avro: bytes('Obj\x01\x04'),
    NumPy: bytes('\x93NUMPY\x01\0'),
    pickle: bytes('\x80\x05\x95'),
    SQLite: bytes('SQLite format 3\0'),
    gzip: gzipSync('a,b\n1,2'),
    Zstandard: bytes('\x28\xb5\x2f\xfd'),
    archive: bytes(`${'a.csv'.padEnd(257, '\0')}ustar`),
    'application/pdf': bytes('%PDF-1.7\n'),
  };
  for (const [name, file] of Object.entries(files)) {
    it(`is named, with what is accepted: ${name}`, async () =>
      assert.match(await refused(pairs, file), new RegExp(`This is .*${name}.*CSV, TSV, or JSON`)));
  }

  it('is not seen in a header that begins like a signature', async () => {
    for (const first of ['PAR1', 'ARROW1', 'ORC', 'Obj', 'ID3', 'BMI', 'BZh1', 'PK']) {
      assert.deepEqual(await accepted(pairs, bytes(`${first},a,b\n0,1,2`)), [{ a: '1', b: '2' }]);
    }
  });
});
