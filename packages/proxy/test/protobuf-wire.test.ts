import assert from 'node:assert/strict';
import { REQUEST_FIELDS } from '../src/bentoml/content.js';
import { readRequestContent } from '../src/bentoml/read-content.js';
import { WireWriter } from '../src/bentoml/wire-writer.js';
import { writeOneof } from '../src/bentoml/write-content.js';
import { Allowance } from '../src/rpc/allowance.js';
import { assertRefused } from './arbitrary-tensors.js';
import { hex } from './bento-messages.js';

const read = (bytes: Buffer) => readRequestContent(bytes, new Allowance(0));

function roundTrip(content: any) {
  const out = new WireWriter();
  writeOneof(out, REQUEST_FIELDS, content);
  return read(out.finish());
}

describe('the protobuf wire', () => {
  it('carries lists that are written in many pieces', () => {
    const data = BigInt64Array.from({ length: 20_000 }, (_, at) => BigInt(at - 9000) ** 3n);
    const contents = [
      { kind: 'series', list: { type: 'int64', data } },
      { kind: 'json', value: Array.from(data, String) },
    ];
    for (const content of contents) assert.deepEqual(roundTrip(content), content);
  });

  it('writes half of a surrogate pair as valid UTF-8', () => {
    assert.deepEqual(roundTrip({ kind: 'text', text: 'a\ud83d' }), {
      kind: 'text',
      text: 'a\ufffd',
    });
  });

  it('refuses a packed integer that is cut short at any length, or is too long', () => {
    // A series with `int64_values` of this length, and then an unknown field.
    const series = (length: number) =>
      Buffer.concat([
        Buffer.of(0x32, length + 2, 0x32, length),
        Buffer.alloc(length, 0xff),
        hex('78 01'),
      ]);
    for (let length = 1; length < 10; length++) assertRefused(() => read(series(length)), /middle/);
    assertRefused(() => read(series(11)), /over ten bytes/);
  });
});
