import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually, expectError, PYTHON, ROOT, succeed, useCluster } from '../support/index.js';

const FOLDER = join(ROOT, 'examples/digits');
const WITHOUT_A_SERVER = `
import json
from model import Classifier, load_digits
images, labels = (part[1::2].tolist() for part in load_digits(return_X_y=True))
print(json.dumps([images, labels, Classifier(gamma=0.001).predict(images)]))`;

describe('the digits example', () => {
  const cluster = useCluster({ app: join(FOLDER, 'app.ts'), env: { TROUPE_PYTHON: PYTHON } });
  const three = JSON.parse(readFileSync(join(FOLDER, 'three.json'), 'utf8'));

  it("reads the README's image", async () => {
    assert.deepEqual(await cluster.call('/classify', three), { digit: 3 });
  });

  it('predicts in batches what the model does by itself', async () => {
    const output = await succeed(PYTHON, ['-B', '-c', WITHOUT_A_SERVER], { cwd: FOLDER });
    const [images, labels, direct]: [number[][], number[], number[]] = JSON.parse(output);
    const served: number[] = [];
    for (let at = 0; at < images.length; at += 64) {
      const calls = images
        .slice(at, at + 64)
        .map((pixels) => cluster.call('/classify', { pixels }));
      served.push(...(await Promise.all(calls)).map(({ digit }) => digit));
    }
    assert.deepEqual(served, direct);
    const right = served.filter((digit, at) => digit === labels[at]);
    assert.ok(right.length >= 0.97 * labels.length, `Only ${right.length} are right`);
    await eventually(async () => {
      const metrics = await cluster.metrics();
      return metrics.value('troupe_batch_size_sum')! > metrics.value('troupe_batch_size_count')!;
    });
  });

  it('refuses an image of the wrong size, and serves the one beside it', async () => {
    const [, beside] = await Promise.all([
      expectError(cluster.post('/classify', { pixels: three.pixels.slice(1) }), 400),
      cluster.call('/classify', three),
    ]);
    assert.deepEqual(beside, { digit: 3 });
  });
});
