import assert from 'node:assert/strict';
import fc from 'fast-check';
import { io } from '../src/io/io.js';
import { accepted, refused } from './read.js';

const people = io.table({ name: 'string', netPay: 'number', ok: 'boolean' });
const CLEAN = 'name,netPay,ok\nJosé,1234.5,true\n"Li, Bo",,false\n';
const ROWS = [
  { name: 'José', netPay: 1234.5, ok: true },
  { name: 'Li, Bo', netPay: null, ok: false },
];

describe('reading a CSV', () => {
  const sameAsClean = {
    'a clean file': CLEAN,
    'CRLF and a byte-order mark': Buffer.from(`\ufeff${CLEAN.replaceAll('\n', '\r\n')}`),
    'CR alone, and no last line end': CLEAN.trim().replaceAll('\n', '\r'),
    'UTF-16 with a mark': Buffer.from(`\ufeff${CLEAN}`, 'utf16le'),
    'big-endian UTF-16 without one': Buffer.from(CLEAN, 'utf16le').swap16(),
    'Windows-1252': Buffer.from(CLEAN, 'latin1'),
    'a declared charset': new Blob([Buffer.from(CLEAN.replace('é', '\x8e'), 'latin1')], {
      type: 'text/csv; charset=macintosh',
    }),
    'semicolons and decimal commas': 'name;netPay;ok\nJosé;1.234,5;WAHR\nLi, Bo;;FALSCH',
    'a sep= line': 'sep=;\nname;netPay;ok\nJosé;1 234,50;yes\nLi, Bo;;no',
    tabs: 'name\tnetPay\tok\nJosé\t1,234.5\tTRUE\nLi, Bo\t\tFALSE',
    'a title and empty rows': `"Pay, by name",,\n"Draft" of 5" rain; more\n\n${CLEAN.replace('\n', '\n,,\n')}\n,,\n`,
    'other spellings of the names': CLEAN.replace('name,netPay,ok', ' NAME ,Net pay,Ok'),
    'an index, another order and more columns':
      ',ok,x,netPay,name\n0,1,a,1.2345e3,José\n1,0,,,"Li, Bo"',
    padding: 'name, netPay, ok,,\nJosé , 1234.5, true,,\n "Li, Bo" , , false',
    'a repeated header': CLEAN.replace('"Li', '\ufeffname,netPay,ok\n"Li'),
    'a Ctrl-Z at the end': `${CLEAN}\x1a`,
  };
  for (const [title, file] of Object.entries(sameAsClean)) {
    it(`takes ${title}`, async () => assert.deepEqual(await accepted(people, file), ROWS));
  }

  const withRow = (row) => `name,netPay,ok\nAl,1,true\n\n${row}\n`;
  const refusals = {
    'a word for a number': [withRow('Bo,ten,true'), /^1.netPay: Row 4, column "netPay": "ten"/],
    'a unit after a number': [withRow('Bo,12%,true'), /"12%" is not a number/],
    'hexadecimal digits': [withRow('Bo,0x10,true'), /"0x10" is not a number/],
    'a date for a number': [withRow('Bo,1.2.2024,true'), /is not a number/],
    'lost digits': [withRow('Bo,9007199254740993,true'), /more digits/],
    'a word that is no boolean': [withRow('Bo,1,maybe'), /Row 4, column "ok": "maybe"/],
    'a bare decimal comma': [withRow('Bo,1,5,true'), /Row 4 goes on past the last column, "ok"/],
    'a short row': [withRow('Bo,1'), /Row 4 .* ends before column "ok"/],
    'a row of totals': [withRow('Bo,2,true\nTotal,3,'), /Row 5, column "netPay": this is a total/],
    'a zero byte': [withRow('Bo\0,1,true'), /line 4 holds a zero byte/],
    'an open quote': [withRow('"Bo,1,true'), /Row 4, column "name": a quote is not closed/],
    'a quote that swallows a row': [withRow('"Bo,1,true\n"Cy",2,true'), /Row 4, column "name"/],
    'a comma that could be either': [withRow('Bo,"1,234",true'), /could be 1234 or 1.234/],
    'a point that could be either': ['name;netPay;ok\nAl;1.234;1', /Row 2, .* could be 1234 or/],
    'a missing column': ['Title\nname,pay,ok\nAl,1,1', /\(row 2\) has no column "netPay".*"pay"/],
    'a doubled column': ['name,netPay,ok,ok\nAl,1,1,0', /which column is "ok"/],
    'an empty file': ['\n', /Expected a header row/],
    'a workbook': [Buffer.from('PK\x03\x04rest'), /Save the sheet as CSV/],
    'Windows-1251': [Buffer.from(withRow('\xc8\xe2\xe0\xed,1,1'), 'latin1'), /Line 4 is not UTF-8/],
  } as const;
  for (const [title, [file, message]] of Object.entries(refusals)) {
    it(`refuses ${title}`, async () => assert.match(await refused(people, file), message));
  }

  it('lets the other numbers of a file settle one that could be either', async () => {
    const read = async (...cells) => {
      const file = `x;y\n${cells.map((cell) => `${cell};0`).join('\n')}`;
      return (await accepted(io.table({ x: 'number' }), file)).map(({ x }) => x);
    };
    assert.deepEqual(await read('1.234', '0,5'), [1234, 0.5]);
    assert.deepEqual(await read('1.234', '0.5'), [1.234, 0.5]);
    assert.deepEqual(await read('1,234', '0,125'), [1.234, 0.125]);
    assert.deepEqual(await read('1,234', '1,234,567', '12,34,567'), [1234, 1234567, 1234567]);
    assert.deepEqual(await read('(1,234.5)', '2-', '−3', '４２'), [-1234.5, -2, -3, 42]);
    await assert.rejects(read('1,234', '0,5', '0.5'), /could be/);
  });

  it('keeps text as it is', async () => {
    const file = 'text\n007\n="008"\n" a "\n5" nail\nNA\nx, y\n"two\r\nlines"';
    const rows = await accepted(io.table({ text: 'string' }), file);
    assert.deepEqual(
      rows.map(({ text }) => text),
      ['007', '008', ' a ', '5" nail', 'NA', 'x, y', 'two\nlines'],
    );
  });

  it('takes a row that is only named Total', async () => {
    assert.equal((await accepted(people, withRow('Total,7,true'))).length, 2);
  });

  it('stops listing faults', async () => {
    const lines = await refused(people, `name,netPay,ok\n${'a,b,true\n'.repeat(1000)}`);
    assert.equal(lines.split('\n').length, 20);
  });

  it('never misreads a table, whatever its locale', async () => {
    const name = fc.string({ unit: fc.constantFrom(...'ab é,;\t|"\n'), minLength: 1 });
    const netPay = fc.integer({ min: -2e7, max: 2e7 }).map((whole) => whole / 1000);
    const rows = fc.array(fc.record({ name, netPay, ok: fc.boolean() }), { maxLength: 4 });
    const locale = fc.constantFrom(
      [',', 'en'],
      [';', 'de'],
      [';', 'fr'],
      ['\t', 'de'],
      ['\t', 'en'],
    );
    let read = 0;
    const property = fc.asyncProperty(rows, locale, async (table, [separator, language]) => {
      const lines = table.map((row) => [row.name, row.netPay.toLocaleString(language), row.ok]);
      const file = [['name', 'netPay', 'ok'], ...lines]
        .map((line) => line.map((cell) => `"${`${cell}`.replaceAll('"', '""')}"`).join(separator))
        .join('\r\n');
      const result = await people['~standard'].validate(file);
      if (result.issues) return assert.match(result.issues[0]!.message, /could be/);
      assert.equal(JSON.stringify(result.value), JSON.stringify(table));
      read++;
    });
    await fc.assert(property, { seed: 3, numRuns: 300 });
    assert.ok(read > 200, `Only ${read} were read`);
  });
});
