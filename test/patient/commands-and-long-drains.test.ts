import assert from 'node:assert/strict';
import { versioned } from '../apps/control/project.js';
import { eventually, Gate, startCluster } from '../support/index.js';

describe('a command whose old replicas are still at work', function () {
  this.timeout(120_000);

  it('returns after 20 s and says what is draining, and the calls finish', async () => {
    const cluster = await startCluster();
    const names = ['deployed', 'scaled', 'rolled'];
    await cluster.command(['deploy', versioned({ name: 'rolled', version: 'earlier' })]);
    await cluster.command([
      'deploy',
      versioned(...names.map((name) => ({ name, version: 'old' }))),
    ]);
    const gate = new Gate();
    const calls = names.map((name) => cluster.call(`/${name}/hold`, gate.path));
    const busy = await eventually(async () => {
      const replicas = await Promise.all(
        names.map((name) => cluster.replicas(`${name}/Versioned`)),
      );
      return replicas.flat().every(({ ongoing }) => ongoing === 1) && replicas.flat();
    });

    const began = performance.now();
    const outputs = await Promise.all([
      cluster.command(['deploy', versioned({ name: 'deployed', version: 'new' })]),
      cluster.command(['scale', 'scaled/Versioned', '0']),
      cluster.command(['rollback', 'rolled']),
    ]);
    assert.ok(performance.now() - began >= 20_000);
    for (const [at, { id }] of busy.entries()) {
      assert.ok(outputs[at]!.includes(`Still draining: ${id} (1 ongoing).`), outputs[at]);
    }
    gate.open();
    assert.deepEqual(await Promise.all(calls), ['old', 'old', 'old']);
    await cluster.settled('scaled/Versioned', 0);
  });
});
