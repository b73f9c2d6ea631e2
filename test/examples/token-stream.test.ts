import assert from 'node:assert/strict';
import { join } from 'node:path';
import { eventually, expectError, onBothTransports, ROOT, useCluster } from '../support/index.js';

onBothTransports('the token-stream example', (transport) => {
  const cluster = useCluster({ transport, app: join(ROOT, 'examples/token-stream/app.ts') });
  const headers = { accept: 'text/event-stream' };

  it('sends each token as an event, and then the end', async () => {
    const response = await cluster.post('/complete', { prompt: 'a b', maxTokens: 3 }, { headers });
    assert.match(response.headers.get('content-type'), /^text\/event-stream/);
    const events = (await response.text()).trim().split('\n\n');
    assert.match(events.pop(), /^event: end/);
    assert.deepEqual(events, ['data: "a "', 'data: "b "', 'data: "a "']);
  });

  it('sends plain text to a client that does not ask for events', async () => {
    assert.equal(await cluster.call('/complete', { prompt: 'a b', maxTokens: 3 }), 'a b a ');
  });

  it('refuses an empty prompt before it streams', async () => {
    await expectError(cluster.post('/complete', { prompt: ' ' }, { headers }), 400);
  });

  it('stops the model when the client leaves', async () => {
    const init = { headers: { ...headers, 'x-request-id': 'leaver' } };
    const response = await cluster.post('/complete', { prompt: 'a', maxTokens: 10_000 }, init);
    const reader = response.body.getReader();
    await reader.read();
    await reader.cancel();
    const ended = await eventually(
      () =>
        cluster.logs.find(
          ({ message, requestId }) => message === 'Generation ended' && requestId === 'leaver',
        ) ?? false,
    );
    assert.equal(ended.clientLeft, true);
    assert.ok((ended.tokens as number) < 10_000);
  });
});
