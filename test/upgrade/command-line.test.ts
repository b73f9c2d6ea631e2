import assert from 'node:assert/strict';
import { eventually, startCluster } from '../support/index.js';
import { Project } from './project.js';
import { servedBy } from './served-by.js';
import { NEW, OLD, otherThan, useLastRelease } from './versions.js';

// `rollback`, and a `deploy` over a running release, cross versions in rolling-cluster.ts.
for (const client of [OLD, NEW]) {
  const server = otherThan(client);

  describe(`the ${client.name} command line against the ${server.name} controller`, function () {
    this.timeout(180_000);
    useLastRelease();

    it('deploys, shows, scales and deletes an application', async () => {
      const cluster = await startCluster({ cli: server.cli, token: 'a-token' });
      const troupe = (...args: string[]) => cluster.command(args, client);

      await troupe('deploy', new Project().edition('1'));
      await servedBy(cluster, server, '1');
      assert.match(await troupe('status'), /shop.*RUNNING[\s\S]*Front.*HEALTHY/);
      assert.equal(JSON.parse(await troupe('status', '--json')).applications[0].name, 'shop');

      await cluster.call('/say', { text: 'Heard across versions' });
      await eventually(async () => assert.match(await troupe('logs', 'Front'), /Heard across/));

      await troupe('scale', 'Counter', '0');
      await cluster.settled('Counter', 0);

      const refused = await cluster.cli(['rollback', 'shop'], client);
      assert.equal(refused.code, 1);
      assert.match(refused.stderr, /shop has no earlier release/);

      await troupe('delete', 'shop', '--purge');
      assert.deepEqual((await cluster.status()).applications, []);
    });
  });
}
