import assert from 'node:assert/strict';
import { SocketClient } from '../e2e/socket-client.js';
import { fixture, startCluster } from '../support/index.js';

describe('an idle WebSocket', function () {
  this.timeout(120_000);

  it('is given up if it answers no ping, and stays if it does', async () => {
    const cluster = await startCluster({ app: fixture('sockets.mjs') });
    const alive = await SocketClient.open(`${cluster.url}/echo`);
    const dead = await SocketClient.open(`${cluster.url}/count`, { autoPong: false });
    assert.equal((await dead.closed).code, 4408);
    await dead.logged(cluster, /^broke after 0/);
    assert.equal(await alive.ask('still here'), 'still here');
  });
});
