import assert from 'node:assert/strict';
import { eventually, isFree, onBothTransports, startCluster } from '../support/index.js';
import { Probe } from './probe.js';

onBothTransports('the end of the top process', (transport) => {
  it('on SIGTERM fails health checks first, finishes 50 composed calls, and exits 0', async () => {
    const probe = new Probe();
    const roomy = { maxOngoingRequests: 64 };
    const app = probe.configure({ front: roomy, back: roomy });
    const cluster = await startCluster({ transport, app });
    const { main, url } = cluster;
    const calls = Array.from({ length: 50 }, () => cluster.call('/hold', { flag: 'slow' }));
    const { pid } = await probe.seen('slow', 50);

    main.kill('SIGTERM');
    await eventually(async () => (await fetch(`${url}/-/healthz`)).status === 503);
    await cluster.call('/who');
    probe.raise('slow');

    assert.deepEqual(await Promise.all(calls), Array(50).fill(pid));
    assert.equal((await main.exited).code, 0);
    assert.deepEqual(
      probe.events('gone').map((event) => event.pid === pid),
      [false, true],
      'The caller is torn down before its callee',
    );
  });

  it('on SIGKILL leaves no descendant and no port taken, though a replica is blocked', async () => {
    const probe = new Probe();
    const cluster = await startCluster({ transport, app: probe.configure() });
    const { main } = cluster;
    const call = assert.rejects(cluster.post('/block', {}));
    const { pid } = await probe.seen('blocking');
    assert.ok(main.descendants().includes(pid));

    await main.stop('SIGKILL');
    await call;
    await eventually(() => assert.deepEqual(main.descendants(), []));
    assert.ok((await isFree(main.ports.port!)) && (await isFree(main.ports.adminPort!)));
  });
});
