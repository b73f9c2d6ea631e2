import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import OpenAI from 'openai';
import { eventually, ROOT, succeed, useCluster } from '../support/index.js';

const EXAMPLE = join(ROOT, 'examples/embeddings');
const INSTALL_TIMEOUT_MS = 300_000;
const model = 'sentence-encoder';

/** The two of a pair share a meaning and hardly a word. */
const PAIRS = [
  ['The cat is asleep on the sofa.', 'A kitten naps on a couch.'],
  ['Share prices fell sharply today.', 'The stock market had a big drop.'],
  ['How do I reset my password?', 'I forgot the login for this account.'],
  ['Expect heavy rain tomorrow.', 'The weather will be wet and stormy.'],
];

const dot = (a, b) => a.reduce((sum, value, at) => sum + value * b[at], 0);

describe('the embeddings example', () => {
  before('install its packages', async function () {
    this.timeout(INSTALL_TIMEOUT_MS);
    if (existsSync(join(EXAMPLE, 'node_modules/.package-lock.json'))) return;
    await succeed('npm', ['ci', '--no-audit', '--no-fund'], { cwd: EXAMPLE });
  });
  const cluster = useCluster({ app: join(EXAMPLE, 'app.ts') });
  const embed = (input, more = {}) =>
    new OpenAI({ baseURL: `${cluster.url}/v1`, apiKey: 'none', maxRetries: 0 }).embeddings.create({
      model,
      input,
      ...more,
    });

  it('puts each sentence nearest to the one that means the same, in fewer batches than texts', async () => {
    const texts = PAIRS.flat();
    const { data, usage } = await embed(texts);
    const vectors = data.map(({ embedding }) => embedding);
    for (const [at, vector] of vectors.entries()) {
      assert.equal(vector.length, 512);
      assert.ok(Math.abs(dot(vector, vector) - 1) < 1e-3);
      const nearness = vectors.map((other) => (other === vector ? -1 : dot(vector, other)));
      assert.equal(texts[nearness.indexOf(Math.max(...nearness))], texts[at ^ 1]);
    }
    assert.ok(usage.prompt_tokens >= texts.join(' ').split(' ').length);
    await eventually(async () => {
      const metrics = await cluster.metrics();
      assert.equal(metrics.value('troupe_batch_size_sum'), texts.length);
      assert.ok(metrics.value('troupe_batch_size_count')! < texts.length);
    });
  });

  it('gives a text the same vector alone as among others, in either encoding', async () => {
    const [text] = PAIRS[0];
    const alone = await embed(text, { encoding_format: 'float' });
    const among = await embed([' ', '😀', 'Some longer words. '.repeat(5), text]);
    assert.equal(among.data.length, 4);
    assert.ok(dot(alone.data[0].embedding, among.data[3].embedding) > 0.9999);
  });

  it('refuses a text that the model would cut short', async () => {
    for (const words of [200, 200_000]) {
      const refusal = { status: 400, code: 'context_length_exceeded', param: 'input' };
      await assert.rejects(embed('word '.repeat(words)), refusal);
    }
  });
});
