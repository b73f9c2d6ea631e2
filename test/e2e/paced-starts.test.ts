import assert from 'node:assert/strict';
import { eventually, Gate, startCluster, temporaryProject } from '../support/index.js';

describe('many replicas that are ordered at once', () => {
  it('start two to a core, and give up their turn when they only wait', async () => {
    const [computed, downloaded] = [new Gate(), new Gate()];
    const project = temporaryProject({
      'one-core.cjs': "require('node:os').availableParallelism = () => 1;",
      'app.mjs': `
        import { existsSync } from 'node:fs';
        import { setTimeout as sleep } from 'node:timers/promises';
        import { deployment } from 'troupe-serve';
        class Model {
          async setup() {
            console.log('computing');
            while (!existsSync('${computed.path}'));
            while (!existsSync('${downloaded.path}')) await sleep(200);
          }
        }
        export default deployment(Model, { replicas: 4 }).bind();`,
    });
    const env = { NODE_OPTIONS: `--require ${project.path('one-core.cjs')}` };
    const cluster = await startCluster({ env });
    const begun = () => cluster.logs.filter(({ message }) => message === 'computing').length;

    await cluster.command(['deploy', project.path('app.mjs'), '--no-wait']);
    await eventually(async () => {
      const { replicas } = await cluster.deployment('Model');
      const waiting = replicas.filter(({ message }) => message === 'waiting for its turn to start');
      assert.deepEqual([begun(), waiting.length], [2, 2]);
    });

    computed.open();
    await eventually(() => begun() === 4);
    downloaded.open();
    await cluster.settled('Model', 4);
  });
});
