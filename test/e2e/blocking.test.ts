import assert from 'node:assert/strict';
import { fixture, Gate, onBothTransports, useCluster } from '../support/index.js';

onBothTransports('code that blocks the event loop', (transport) => {
  const cluster = useCluster({ transport, app: fixture('blocking.ts') });

  /** The replica stays blocked until `early` has arrived, so holding that back would hang. */
  async function expectEarly(path: string, early: string, whole: string) {
    const gate = new Gate();
    let text = '';
    for await (const chunk of (await cluster.post(path, gate.path)).body!) {
      text += Buffer.from(chunk);
      if (text === early) gate.open();
    }
    assert.equal(text, whole);
  }

  it('does not hold back a reply that was finished before it', async () => {
    await expectEarly('/pair', 'quick ', 'quick blocked');
  });

  it('does not hold back the chunks that came before it', async () => {
    await expectEarly('/tokens', 'first second ', 'first second last');
  });
});
