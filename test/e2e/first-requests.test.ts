import assert from 'node:assert/strict';
import { emptyCluster, eventually, expectError, Gate, temporaryProject } from '../support/index.js';
import { SocketClient } from './socket-client.js';

const slowToLoad = (gate: Gate): string => `
  import { existsSync } from 'node:fs';
  import { setTimeout as sleep } from 'node:timers/promises';
  import { api, deployment, io } from 'troupe-serve';
  while (!existsSync(${JSON.stringify(gate.path)})) await sleep(10);
  class Late {
    plain = api(() => 1);
    live = api({ input: io.stream() }, () => {});
  }
  export default deployment(Late).bind();`;

describe('troupe run', () => {
  it('answers 503 while the application loads, and then says where its socket is', async () => {
    const gate = new Gate();
    const project = temporaryProject({ 'app.mjs': slowToLoad(gate) });
    const cluster = await emptyCluster();
    const run = await cluster.launch('run', { args: [project.path('app.mjs')] });
    // Until it has heard from its controller, any proxy answers 503.
    await eventually(async () => (await cluster.status()).proxies.length > 0);
    await eventually(async () => !/not heard/.test(await (await cluster.post('/plain')).text()));

    await expectError(cluster.post('/plain'), 503, 'unavailable');
    assert.equal((await cluster.fetch('/v2/models/live')).status, 503);
    await assert.rejects(SocketClient.open(`${cluster.url}/live`), /503 /);

    gate.open();
    await run.ready();
    await eventually(async () => (await cluster.fetch('/-/healthz')).ok);
    assert.equal((await cluster.fetch('/v2/models/missing')).status, 404);
    await eventually(() => run.stderr.includes(`ws://127.0.0.1:${run.ports.port}/live`));
  });
});
