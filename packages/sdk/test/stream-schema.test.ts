import assert from 'node:assert/strict';
import { z } from 'zod';
import { api, batch, io } from '../src/index.js';

describe('io.stream()', () => {
  it('refuses options in the wrong place, unknown ones and bad sizes', () => {
    assert.throws(() => io.stream({ maxBytes: 1 } as never), /io\.stream\(undefined, /);
    assert.throws(() => io.stream(io.stream()), /the schema of one item/);
    assert.throws(() => io.stream(z.string(), { maxItems: 1 } as never), /no option "maxItems"/);
    for (const maxItemBytes of [0, 1.5, Number.POSITIVE_INFINITY]) {
      assert.throws(() => io.stream(undefined, { maxItemBytes }), /must be a whole number/);
    }
  });

  it('cannot be the input of a batch', () => {
    const handler = batch({ maxSize: 2 }, (streams: unknown[]) => streams);
    assert.throws(() => api({ input: io.stream() }, handler), /batch its items/);
  });
});
