import assert from 'node:assert/strict';
import { emptyCluster, eventually, freePort } from '../support/index.js';

const statusOf = async (url: string) => (await fetch(url)).status;

describe('/-/livez', () => {
  it('is 200 on every role without NATS and Redis, and while draining', async () => {
    const cluster = await emptyCluster({ transport: 'nats', token: 'a-long-enough-token' });
    const port = await freePort();
    const agentUrl = `http://127.0.0.1:${port}`;
    await cluster.controller();
    const [proxy] = await Promise.all([
      cluster.proxy({ args: ['--drain-delay-ms', '60000'] }),
      cluster.agent('a', { args: ['--health-port', `${port}`] }),
    ]);
    const { nodes, proxies, controller } = await eventually(async () => {
      const status = await cluster.status();
      return status.proxies.length > 0 && status;
    });
    assert.match(controller!.version, /^\d+\.\d+\.\d+/);
    for (const { version } of [...nodes, ...proxies]) assert.equal(version, controller!.version);
    assert.equal(await statusOf(`${agentUrl}/metrics`), 404);

    await Promise.all([cluster.nats.close(), cluster.redis.close()]);
    await eventually(async () => (await statusOf(`${cluster.adminUrl}/-/healthz`)) === 503);
    process.kill(proxy.pid, 'SIGTERM');
    await eventually(async () => /Draining/.test(await (await cluster.fetch('/-/healthz')).text()));
    for (const url of [cluster.url, cluster.adminUrl, agentUrl]) {
      assert.equal(await statusOf(`${url}/-/livez`), 200, url);
    }
  });
});
