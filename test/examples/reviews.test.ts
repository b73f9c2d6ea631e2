import assert from 'node:assert/strict';
import { expectError, succeed, useCluster } from '../support/index.js';

describe('the reviews example', () => {
  const cluster = useCluster({ app: 'examples/reviews/app.ts' });
  const scoreOf = async (text) => (await cluster.call('/rate', { text })).score;

  it('prints a curl line that works', async () => {
    const [line] = await cluster.main.until(() => /curl .*/.exec(cluster.main.output));
    const reply = await succeed('sh', ['-c', line], { env: { no_proxy: '*' } });
    assert.ok(JSON.parse(reply).score > 0, reply);
  });

  it('ranks reviews by their words, with negation and emphasis', async () => {
    const texts = [
      'Terrible!',
      "It isn't great",
      'A chair',
      'Not cheap, but great',
      'Really great',
    ];
    const scores = await Promise.all(texts.map(scoreOf));
    assert.deepEqual(scores.map(Math.sign), [-1, -1, 0, 1, 1]);
    assert.deepEqual(
      [...new Set(scores)].sort((a, b) => a - b),
      scores,
    );
  });

  it('refuses an empty review', async () => {
    await expectError(cluster.post('/rate', { text: ' ' }), 422);
  });
});
