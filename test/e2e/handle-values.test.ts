import assert from 'node:assert/strict';
import { VALUES } from '../apps/core/values.js';
import { fixture, onBothTransports, useCluster } from '../support/index.js';

onBothTransports('values through a handle', (transport) => {
  const cluster = useCluster({ transport, app: fixture('core/handle-values.ts') });

  for (const name of Object.keys(VALUES)) {
    it(`keeps the type and value of ${name}, there and back`, async () => {
      assert.equal(await cluster.call('/roundTrip', { name }), 'same');
    });
  }

  it('keeps a Blob, a File and an Error', async () => {
    assert.deepEqual(await cluster.call('/files'), [
      ['Blob', 'text/csv', 'one'],
      ['File', 'b.txt', 'two'],
    ]);
    assert.deepEqual(await cluster.call('/error'), [true, 'RangeError', 'too far']);
  });

  it('keeps a Request, a Response and a ReadableStream', async () => {
    assert.deepEqual(await cluster.call('/web'), {
      response: [true, 202, 'kept'],
      text: 'PUT http://inner/path sent',
      stream: [true, 'abc'],
    });
  });

  it('turns an instance of another class into plain data', async () => {
    assert.deepEqual(await cluster.call('/instance'), { point: { x: 1 }, isPlain: true });
  });

  it('names the problem with a function or a cycle', async () => {
    const { argument, result, cycle } = await cluster.call('/unsendable');
    assert.match(argument, /function/);
    assert.match(result, /function/);
    assert.match(cycle, /cycl|circular|itself/);
  });
});
