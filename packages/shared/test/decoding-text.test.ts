import assert from 'node:assert/strict';
import { decodeText } from '../src/bytes/text.js';

const bytes = (text) => Buffer.from(text, 'latin1');

describe('decoding text', () => {
  it('reads UTF-8 and UTF-16, with a byte-order mark or without', () => {
    for (const text of ['a: 日本 é', '\ufeffa: 日本 é']) {
      const little = () => Buffer.from(text, 'utf16le');
      for (const saved of [Buffer.from(text), little(), little().swap16()]) {
        assert.equal(decodeText(saved), 'a: 日本 é');
      }
    }
  });

  it('reads Western text in Windows-1252, and any charset that is named', () => {
    const saved = bytes('\x80 5, \x93Gr\xf6\xdfe\x94, l\x92\xe9t\xe9');
    assert.equal(decodeText(saved), '€ 5, “Größe”, l’été');
    assert.equal(decodeText(bytes('\xc4\xe0'), 'windows-1251'), 'Да');
  });

  it('refuses to guess at other encodings, and names the line', () => {
    const saved = ['M\x9fller', 'Ren\x82e', 'Jos\xc3\xa9 \xe9', '\x93\xfa\x96\x7b\x8c\xea\x82\xc5'];
    for (const line of saved) assert.throws(() => decodeText(bytes(`a\r\n${line}`)), /Line 2 /);
    assert.throws(() => decodeText(bytes('\n\n\xe9'), 'utf-8'), /Line 3 is not valid UTF-8/);
    assert.throws(() => decodeText(bytes('a'), 'klingon'), /"klingon" is unknown/);
  });
});
