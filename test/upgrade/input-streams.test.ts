import assert from 'node:assert/strict';
import { emptyCluster, fixture, temporaryProject } from '../support/index.js';
import { OLD, useLastRelease } from './versions.js';

/** Nothing in its manifest shows that it passes a stream. Each deployment has a node of its own. */
const APP = `
  import { api, deployment } from 'troupe-serve';
  class Back {
    async count(items) {
      let count = 0;
      for await (const _ of items) count++;
      return count;
    }
  }
  class Front {
    constructor(back) { this.back = back; }
    streamed = api(() => this.back.count((function* () { yield 1; })()));
    whole = api(() => this.back.count([1, 2]));
  }
  const back = deployment(Back, { resources: { back: 1 } }).bind();
  export default deployment(Front, { resources: { front: 1 } }).bind(back);`;

describe('input streams beside the last release', function () {
  this.timeout(180_000);
  useLastRelease();

  it('are refused by name, at a deploy or else at the call', async () => {
    const cluster = await emptyCluster({ transport: 'nats' });
    await cluster.controller();
    const [old] = await Promise.all([
      cluster.agent('behind', { ...OLD, args: ['--resources', 'back=1'] }),
      cluster.agent('ahead', { args: ['--resources', 'front=1'] }),
      cluster.proxy(),
    ]);
    const { code, stderr } = await cluster.cli(['deploy', fixture('inputs/counter.mjs')]);
    assert.equal(code, 1);
    assert.match(stderr, /on node behind cannot run io\.stream\(\)\. Upgrade it/);

    await cluster.command(['deploy', temporaryProject({ 'app.mjs': APP }).path('app.mjs')]);
    assert.equal(await cluster.call('/whole?with=query'), 2);
    const refused = await cluster.post('/streamed');
    assert.equal(refused.status, 501);
    assert.match(await refused.text(), /Back runs an earlier Troupe.* Upgrade its agent/);

    await old.stop();
    await cluster.agent('behind', { args: ['--resources', 'back=1'] });
    assert.equal(await cluster.call('/streamed'), 1);
  });
});
