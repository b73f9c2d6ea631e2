import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { type Cluster, emptyCluster, onBothTransports } from '../support/index.js';
import { everyKindOfValue, spellOut } from './app/values.mjs';
import { Project, SHIPPED } from './project.js';
import { servedBy } from './served-by.js';
import { NEW, OLD, useLastRelease, type Version } from './versions.js';

const KEY = 'a/key with ü';

/** What the store alone decides of a status. */
async function stored(cluster: Cluster) {
  const { applications } = await cluster.status();
  return applications.map(({ name, routePrefix, release, earlierReleases, deployments }) => {
    const counts = deployments.map((each) => [each.name, each.targetReplicas, each.autoscaling]);
    return { name, routePrefix, release, earlierReleases, counts };
  });
}

/** Stops the one process, and starts `version` on its store. Nothing else of it is left. */
async function restartAs(version: Version, cluster: Cluster, edition: string): Promise<void> {
  const before = await stored(cluster);
  assert.equal((await cluster.main.stop()).code, 0);
  rmSync(join(cluster.stateDir, 'releases'), { recursive: true });
  await cluster.start({ cli: version.cli });
  await servedBy(cluster, version, edition);
  assert.deepEqual(await stored(cluster), before);
  assert.deepEqual(await cluster.call('/shipped'), SHIPPED);
}

onBothTransports('what one version stored', function (transport) {
  this.timeout(300_000);
  useLastRelease();

  it('opens whole in the other, in both directions', async () => {
    const values = await spellOut(everyKindOfValue());
    const project = new Project();
    const cluster = await emptyCluster({ transport });
    const addAndKeep = async (key) => {
      await cluster.call('/add', { key });
      await cluster.call('/keep', { key });
    };

    await cluster.start({ cli: OLD.cli });
    await cluster.command(['deploy', project.edition('1')], OLD);
    await cluster.command(['deploy', project.edition('2')], OLD);
    await cluster.command(['scale', 'Front', '--min', '1', '--max', '3'], OLD);
    await servedBy(cluster, OLD, '2');
    await addAndKeep(KEY);

    await restartAs(NEW, cluster, '2');
    assert.deepEqual(await cluster.call('/read', { key: KEY }), { count: 1, values });
    await cluster.command(['rollback', 'shop'], NEW);
    await servedBy(cluster, NEW, '1');
    await cluster.command(['deploy', project.edition('3')], NEW);
    await cluster.command(['scale', 'Counter', '--min', '1', '--max', '2'], NEW);
    await servedBy(cluster, NEW, '3');
    await cluster.call('/add', { key: KEY });
    await addAndKeep('fresh');

    await restartAs(OLD, cluster, '3');
    assert.deepEqual(await cluster.call('/read', { key: KEY }), { count: 2, values });
    assert.deepEqual(await cluster.call('/read', { key: 'fresh' }), { count: 1, values });
  });
});
