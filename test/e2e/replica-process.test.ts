import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { logged } from '../apps/agent/long-work-project.js';
import { Cluster, eventually, expectError, fixture, TemporaryFolder } from '../support/index.js';

describe("a replica's process", () => {
  const cluster = new Cluster();
  const pid = async () => (await cluster.replicas('Unruly'))[0]?.pid;
  let project: TemporaryFolder;

  before(async () => {
    project = new TemporaryFolder({ 'app.cjs': readFileSync(fixture('agent/unruly.cjs')) });
    await (await cluster.open()).run(project.path('app.cjs'));
  });
  after(() => cluster.close().then(() => project.close()));

  // On Node.js 20 this rests on private parts of the loader: see patch-require.ts.
  it('finds Troupe and its packages by require and by import, with no warning', async () => {
    assert.deepEqual(await cluster.call('/imported'), ['function', 'function']);
    assert.doesNotMatch(cluster.main.output, /DeprecationWarning|ExperimentalWarning/);
  });

  it('has its secrets masked, and not its well-known settings', async () => {
    await cluster.call('/say', { text: 'production in Europe/Paris with hunter2' });
    await logged(cluster, /^production in Europe\/Paris with \[redacted\]$/);
  });

  it('prints and logs values that throw when they are read', async () => {
    const before = await pid();
    await cluster.call('/printHostileValues');
    await eventually(() => {
      const { logs } = cluster;
      assert.equal(logs.filter(({ kept, requestId }) => kept === 1 && requestId).length, 6);
      assert.equal(logs.filter(({ message }) => /^Unhandled rejection/.test(message)).length, 6);
    });
    await logged(cluster, /a value that cannot be printed/);
    assert.equal(await pid(), before);
  });

  it('ignores a message of an unknown kind from its agent, as the agent does its', async () => {
    const before = await pid();
    await cluster.call('/sendUnknownMessages');
    await cluster.call('/say', { text: 'still here' });
    await logged(cluster, /^still here$/);
    assert.equal(await pid(), before);
  });

  it('has its last words heard, after more output than a pipe holds', async () => {
    await expectError(cluster.post('/dieWriting'), 502);
    await logged(cluster, /^last words$/);
  });
});
