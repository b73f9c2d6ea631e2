import assert from 'node:assert/strict';
import fc from 'fast-check';
import { decodeJsonText, parseJson } from '../src/codec/parse-json.js';

const SEEDED = { seed: 14, numRuns: 1000 };
const tricky = fc.string({ unit: fc.constantFrom(...'"\\[]{}é', 'NaN', '12345678901234567') });

function outcome(parse: () => unknown) {
  try {
    return parse();
  } catch (error) {
    assert.ok(error instanceof SyntaxError);
    return 'refused';
  }
}

describe("parsing a client's JSON", () => {
  it('agrees with JSON.parse on any text that has nothing to keep exact', () => {
    const unit = fc.constantFrom(...'"\\[]{},: ', '"a"', '-1', '0.12345678901234567', 'null');
    const texts = fc.oneof(
      fc.string({ unit }),
      tricky.map((text) => JSON.stringify({ text })),
    );
    const agrees = (text: string) => {
      fc.pre(!/(?<![.\d])\d{16}/.test(text.replace(/^\{"text".*/s, '')));
      const parsed = outcome(() => parseJson(text, { exact: true, onValue() {} }));
      assert.deepEqual(
        parsed,
        outcome(() => JSON.parse(text)),
      );
    };
    fc.assert(fc.property(texts, agrees), SEEDED);
  });

  it('keeps every digit of an integer, whatever strings surround it', () => {
    const keeps = (text: string, integer: bigint) => {
      const string = JSON.stringify(text);
      const [before, digits, after] = parseJson(`[${string},${integer},${string}]`, {
        exact: true,
      }) as any;
      assert.deepEqual([before, BigInt(digits), after], [text, integer, text]);
    };
    fc.assert(fc.property(tricky, fc.bigInt(-(2n ** 64n), 2n ** 64n), keeps), SEEDED);
  });

  it('does not make a key out of a bare number', () => {
    assert.throws(() => parseJson('{12345678901234567890 : 1}', { exact: true }), SyntaxError);
  });

  it('counts depth and values outside strings only', () => {
    const counts = (text: string, depth: number) => {
      const json = `${`[${JSON.stringify(text)},`.repeat(depth)}0${']'.repeat(depth)}`;
      let values = 0;
      const parsed = outcome(() => parseJson(json, { onValue: () => values++ }));
      assert.equal(parsed === 'refused', depth > 256);
      if (depth <= 256) assert.equal(values, depth * 2);
    };
    fc.assert(fc.property(tricky, fc.integer({ min: 250, max: 260 }), counts), {
      ...SEEDED,
      numRuns: 200,
    });
  });

  it('reads the same text from UTF-8 and UTF-16, marked or not', () => {
    const reads = (text: string, mark: string) => {
      const json = JSON.stringify({ text });
      const little = () => Buffer.from(mark + json, 'utf16le');
      for (const bytes of [Buffer.from(mark + json), little(), little().swap16()]) {
        assert.equal(decodeJsonText(bytes), json);
      }
    };
    fc.assert(
      fc.property(fc.string({ unit: 'binary' }), fc.constantFrom('', '\ufeff'), reads),
      SEEDED,
    );
  });
});
