import assert from 'node:assert/strict';
import fc from 'fast-check';
import { parseMediaType } from '../src/bytes/media-type.js';
import { decodeText, decodeUtf8 } from '../src/bytes/text.js';

const SEEDED = { seed: 16, numRuns: 1000 };

describe('decoding any bytes', () => {
  it('gives text with nothing replaced, or names a line', () => {
    const marks = fc.constantFrom([], [0xef, 0xbb, 0xbf], [0xff, 0xfe], [0xfe, 0xff]);
    const property = fc.property(marks, fc.array(fc.nat(0xfc)), (mark, rest) => {
      let text: string;
      try {
        text = decodeText(Uint8Array.of(...mark, ...rest));
      } catch (error) {
        return assert.match(String(error), /^SyntaxError: Line \d+ /);
      }
      assert.ok(!text.includes('\ufffd'));
    });
    fc.assert(property, SEEDED);
  });

  it('takes as UTF-8 exactly what encodes back to the same bytes', () => {
    const unit = fc.constantFrom(...'a\xc3\xa9\xed\xa0\xf0\x9f', '\xef\xbf\xbd', '\xef\xbb\xbf');
    const property = fc.property(fc.string({ unit, maxLength: 4 }), (characters) => {
      const bytes = Buffer.from(characters, 'latin1');
      const text = bytes.toString();
      assert.equal(decodeUtf8(bytes), bytes.equals(Buffer.from(text)) ? text : undefined);
    });
    fc.assert(property, SEEDED);
  });
});

describe('reading a Content-Type', () => {
  it('gives its parameters, and no real type for a malformed one', () => {
    assert.deepEqual(parseMediaType('Text/CSV ; Charset="latin1";boundary=--=_1'), {
      essence: 'text/csv',
      charset: 'latin1',
      boundary: '--=_1',
    });
    assert.equal(parseMediaType('json; a=b').essence, 'json; a=b');
  });
});
