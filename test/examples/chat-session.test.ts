import assert from 'node:assert/strict';
import { join } from 'node:path';
import { expectError, onBothTransports, ROOT, useCluster } from '../support/index.js';

onBothTransports('the chat-session example', (transport) => {
  const cluster = useCluster({ transport, app: join(ROOT, 'examples/chat-session/app.ts') });
  const as = (key: string) => ({ headers: { 'x-troupe-key': key } });
  const say = (key: string, text: string) => cluster.call('/say', { text }, as(key));
  const history = (key: string) => cluster.call('/history', undefined, as(key));

  it('remembers each conversation apart, until it is told to forget', async () => {
    assert.equal(await say('ada', 'hello'), 'You said "hello".');
    assert.equal(await say('bob', 'hi'), 'You said "hi".');
    assert.equal(await say('ada', 'again'), 'You said "again". Before that, you said "hello".');
    assert.equal((await history('ada')).length, 4);
    await cluster.call('/forget', undefined, as('ada'));
    assert.deepEqual([(await history('ada')).length, (await history('bob')).length], [0, 2]);
  });

  it('keeps nothing of a turn that the client left', async () => {
    const response = await cluster.post('/say', { text: 'word '.repeat(390) }, as('leaver'));
    const reader = response.body.getReader();
    await reader.read();
    await reader.cancel();
    assert.deepEqual(await history('leaver'), []);
  });

  it('asks for a key', async () => {
    const { message } = await expectError(cluster.post('/say', { text: 'hello' }), 400);
    assert.match(message, /x-troupe-key/);
  });
});
