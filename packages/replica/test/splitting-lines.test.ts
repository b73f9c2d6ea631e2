import assert from 'node:assert/strict';
import fc from 'fast-check';
import { LineSplitter, linesOf } from '../src/input/stream/lines.js';

async function* cutUp(bytes: Buffer, lengths: number[]) {
  let at = 0;
  for (const length of [...lengths, bytes.length]) {
    yield bytes.subarray(at, at + length);
    at += length;
  }
}

describe("an upload's lines", () => {
  it('are the same wherever the body is cut', async () => {
    const text = fc.string({ unit: fc.constantFrom('a', '二', ' ', '\r', '\n'), maxLength: 40 });
    const cuts = fc.array(fc.nat(5), { maxLength: 40 });
    const property = fc.asyncProperty(text, cuts, async (body, lengths) => {
      const splitter = new LineSplitter(1024, () => new Error('too long'));
      const found = [];
      for await (const { bytes, number } of linesOf(cutUp(Buffer.from(body), lengths), splitter)) {
        found.push({ line: Buffer.from(bytes).toString(), number });
      }
      const expected = body.split(/\r\n|\r|\n/).map((line, at) => ({ line, number: at + 1 }));
      assert.deepEqual(
        found,
        expected.filter(({ line }) => line.trim() !== ''),
      );
    });
    await fc.assert(property, { seed: 17, numRuns: 300 });
  });
});
