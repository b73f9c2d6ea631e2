import assert from 'node:assert/strict';
import { join } from 'node:path';
import { type Cluster, eventually } from '../support/index.js';
import { NEW, OLD, type Version } from './versions.js';

/** Which version a replica runs, from the `troupe` field that app/app.mjs puts in its replies. */
export function versionOf({ script }: { script: string }): Version['name'] {
  const found = [OLD, NEW].find(({ root }) => script.startsWith(join(root, 'dist')));
  assert.ok(found, `A replica was started from ${script}, which belongs to neither version.`);
  return found.name;
}

/** Waits until the application has settled on that edition, in replicas of that version. */
export async function servedBy(cluster: Cluster, version: Version, edition: string): Promise<void> {
  const serves = async () => {
    const [application] = (await cluster.status()).applications;
    assert.equal(application?.status, 'RUNNING', application?.message);
    const reply = await cluster.call('/plain');
    assert.deepEqual([versionOf(reply.troupe), reply.edition], [version.name, edition]);
  };
  await eventually(serves, { what: `edition ${edition} from the ${version.name} version` });
}
