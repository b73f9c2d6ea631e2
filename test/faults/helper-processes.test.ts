import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { Cluster, defer, eventually, fixture, isAlive, TemporaryFolder } from '../support/index.js';

describe('a helper process in a session of its own', () => {
  const cluster = new Cluster();
  let folder: TemporaryFolder;

  before(async () => {
    folder = new TemporaryFolder();
    const env = { TOP_LEVEL_HELPERS: folder.path('pids') };
    await (await cluster.open()).run(fixture('agent/helpers.mjs'), { env });
  });
  after(() => cluster.close().then(() => folder.close()));

  async function startHelpers(): Promise<number[]> {
    const pids: number[] = await cluster.call('/start');
    defer(() => pids.filter(isAlive).map((pid) => process.kill(pid, 'SIGKILL')));
    assert.deepEqual(pids.map(isAlive), [true, true, true]);
    return pids;
  }

  const allEnd = (pids: number[]) => eventually(() => assert.deepEqual(pids.filter(isAlive), []));

  it("ends with the process that read the manifest, while the replica's own lives", async () => {
    const [ofManifest, ofReplica] = readFileSync(folder.path('pids'), 'utf8').split('\n', 2);
    await allEnd([Number(ofManifest)]);
    assert.ok(isAlive(Number(ofReplica)));
  });

  it('ends with a replica that is killed', async () => {
    const pids = await startHelpers();
    const [replica] = await cluster.replicas('Helpers');
    process.kill(replica!.pid, 'SIGKILL');
    await allEnd(pids);
  });

  it('ends with a replica that is stopped', async () => {
    const pids = await eventually(startHelpers);
    await cluster.command(['scale', 'Helpers', '0']);
    await allEnd(pids);
    await cluster.command(['scale', 'Helpers', '1']);
  });

  it('ends with an agent that is killed', async () => {
    const pids = await eventually(startHelpers);
    // The news of the helpers left the replica before its reply, so the agent has it after this.
    await cluster.status();
    process.kill(cluster.main.pid, 'SIGKILL');
    await allEnd(pids);
  });
});
