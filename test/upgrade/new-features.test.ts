import assert from 'node:assert/strict';
import { SecretProject } from '../apps/secrets/project.js';
import { emptyCluster, fixture, startCluster } from '../support/index.js';
import { OLD, useLastRelease } from './versions.js';

describe('what the last release cannot do', function () {
  this.timeout(180_000);
  useLastRelease();

  it('is refused while an old agent is there, naming it', async () => {
    const cluster = await emptyCluster({ transport: 'nats' });
    await cluster.controller();
    await cluster.agent('behind', OLD);
    const { code, stderr } = await cluster.cli(['deploy', new SecretProject().config]);
    assert.equal(code, 1);
    assert.match(stderr, /on node behind cannot run fromEnv and fromFile. Upgrade it/);
    assert.deepEqual((await cluster.status()).applications, []);
  });

  it('keeps open io schemas from an old proxy', async () => {
    const cluster = await emptyCluster({ transport: 'nats' });
    await cluster.controller();
    await cluster.proxy(OLD);
    const { code, stderr } = await cluster.cli(['deploy', fixture('open-io.mjs')]);
    assert.equal(code, 1);
    assert.match(stderr, /on proxy-\w+ cannot run open io schemas or integer columns. Upgrade it/);
  });

  it('says to upgrade an old controller', async () => {
    const cluster = await startCluster({ cli: OLD.cli });
    for (const args of [['deploy', new SecretProject().config], ['restart']]) {
      const { code, stderr } = await cluster.cli(args);
      assert.equal(code, 1);
      assert.match(stderr, /controller runs an older Troupe.* Upgrade it/);
    }
    assert.deepEqual((await cluster.status()).applications, []);
  });
});
