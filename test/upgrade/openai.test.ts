import assert from 'node:assert/strict';
import { emptyCluster, temporaryProject } from '../support/index.js';
import { OLD, useLastRelease } from './versions.js';

/** Nothing marks this `fetch`. The import alone would fail in the last release. */
const APP = `
  import { deployment } from 'troupe-serve';
  import { openai } from 'troupe-serve/openai';
  const routes = openai({ m: { chat: () => 'hi' } });
  export default deployment(class Gateway { fetch = (request) => routes(request); }).bind();`;

describe("OpenAI's routes beside the last release", function () {
  this.timeout(180_000);
  useLastRelease();

  it('are kept from an old agent, and run on a new one', async () => {
    const app = temporaryProject({ 'app.mjs': APP }).path('app.mjs');
    const cluster = await emptyCluster({ transport: 'nats' });
    await cluster.controller();
    const [old] = await Promise.all([cluster.agent('behind', OLD), cluster.proxy()]);
    const { code, stderr } = await cluster.cli(['deploy', app]);
    assert.equal(code, 1);
    assert.match(stderr, /on node behind cannot run troupe-serve\/openai. Upgrade it/);

    await old.stop();
    await cluster.agent('behind');
    await cluster.command(['deploy', app]);
    const { output } = await cluster.call('/v1/responses', { model: 'm', input: 'hello' });
    assert.equal(output[0].content[0].text, 'hi');
  });
});
