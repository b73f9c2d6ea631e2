import assert from 'node:assert/strict';
import { join } from 'node:path';
import { eventually, expectError, onBothTransports, ROOT, useCluster } from '../support/index.js';

onBothTransports('the tenant-models example', (transport) => {
  const cluster = useCluster({ transport, app: join(ROOT, 'examples/tenant-models/app.ts') });
  const as = (key: string) => ({ headers: { 'x-troupe-key': key } });

  it("answers with each tenant's model, and unloads the least recently used", async () => {
    const labels = [];
    for (const tenant of ['shop', 'bank', 'airline']) {
      labels.push((await cluster.call('/classify', { text: 'a wrong charge' }, as(tenant))).label);
    }
    assert.deepEqual(labels, ['billing', 'fraud', 'other']);
    const unloaded = await eventually(
      () => cluster.logs.find(({ message }) => message === 'Model unloaded') ?? false,
    );
    assert.equal(unloaded.tenant, 'shop');
  });

  it('gives 404 for an unknown tenant, and for a key that is a path', async () => {
    for (const tenant of ['nobody', '../models/shop']) {
      await expectError(cluster.post('/classify', { text: '' }, as(tenant)), 404);
    }
  });
});
