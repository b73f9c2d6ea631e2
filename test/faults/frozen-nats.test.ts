import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { emptyCluster, eventually, freePort, startNats } from '../support/index.js';
import { countLogged, whileFrozen } from './observe.js';

/** Longer than a dial may take. */
const PAST_A_DIAL_MS = 4000;

describe('a NATS server that freezes and wakes', () => {
  // The end of a leftover one would make the client connect twice, and get each message twice.
  it('is left with no connection from the dials that timed out', async () => {
    const monitorPort = await freePort();
    const nats = await startNats({ args: ['--http_port', `${monitorPort}`] });
    const cluster = await emptyCluster({ env: { TROUPE_NATS: nats.url } });
    const proxy = await cluster.proxy();
    await whileFrozen([nats.pid], async () => {
      await eventually(() => countLogged([proxy], /^Lost the connection to NATS/) > 0);
      await sleep(PAST_A_DIAL_MS);
    });
    await eventually(() => countLogged([proxy], /^Reconnected to NATS/) > 0);
    await eventually(async () => {
      const response = await fetch(`http://127.0.0.1:${monitorPort}/varz`);
      const counts = (await response.json()) as { connections: number; total_connections: number };
      assert.ok(counts.total_connections > 2, 'A dial timed out');
      assert.equal(counts.connections, 1);
    });
  });
});
