import assert from 'node:assert/strict';
import { type Cluster, emptyCluster, eventually, isFree } from '../support/index.js';
import { readEvents } from './ledger/send.js';
import { kill, whileFrozen } from './observe.js';
import { Probe } from './probe.js';
import { startRelay } from './relay.js';

describe('proxies', function () {
  this.timeout(120_000);
  let cluster: Cluster;
  let probe: Probe;

  before(async () => {
    cluster = await emptyCluster({ transport: 'nats' });
    await cluster.controller({ args: ['--node-timeout-ms', '3000'] });
    await cluster.agent('a');
    probe = new Probe();
    await cluster.command(['deploy', probe.configure()]);
  });
  after(() => cluster.close());

  const proxyCount = async () => (await cluster.status()).proxies.length;

  it('give the whole of each stream, or an error, after being frozen', async () => {
    const proxy = await cluster.proxy();
    await eventually(() => cluster.call('/who'));
    const count = 200;
    const headers = { accept: 'text/event-stream' };
    const streams = await Promise.all(
      [0, 0, 20_000, 20_000].map((padding) =>
        cluster.post('/numbers', { count, padding }, { headers }),
      ),
    );
    await whileFrozen([proxy.pid], () => eventually(async () => (await proxyCount()) === 0));
    for (const stream of streams) {
      const { result, value } = readEvents(await stream.text());
      const numbers = (value as { number: number }[]).map(({ number }) => number);
      assert.notEqual(result, 'unended');
      assert.deepEqual(numbers, [...Array(result === 'ok' ? count : numbers.length).keys()]);
    }
    await eventually(async () => (await proxyCount()) === 1);
    await cluster.call('/who');
    await proxy.stop();
  });

  it('lose no query and no reply with a NATS connection, and run nothing twice', async () => {
    const relay = await startRelay(cluster.nats.port);
    const proxy = await cluster.proxy({
      env: { TROUPE_NATS: `127.0.0.1:${relay.port}`, TROUPE_DIRECT: 'off' },
    });
    const { pid } = await eventually(() => cluster.call('/who'));
    const lostReply = cluster.call('/hold', { flag: 'lost-reply' });
    await probe.seen('lost-reply');

    relay.swallow();
    const lostQuery = cluster.call('/hold', { flag: 'lost-query' });
    for (const flag of ['lost-reply', 'lost-query']) probe.raise(flag);
    await eventually(() =>
      [`${pid}\r\n`, 'lost-query'].every((is) => relay.swallowed.includes(is)),
    );
    relay.hangUp();

    assert.deepEqual(await Promise.all([lostReply, lostQuery]), [pid, pid]);
    assert.equal(probe.events('lost-reply', 'lost-query').length, 2);
    await proxy.stop();
  });

  it('share one port with --workers, where one that dies is replaced', async () => {
    const proxy = await cluster.proxy({ args: ['--workers', '2'] });
    await eventually(async () => (await proxyCount()) === 2);
    const [first, second] = proxy.descendants();
    const answers = () =>
      eventually(() => cluster.call('/who', {}, { signal: AbortSignal.timeout(2000) }));
    await kill(first!);
    await answers();
    await eventually(() => proxy.descendants().length === 2);
    await kill(second!);
    await answers();
    assert.equal((await proxy.stop()).code, 0);
    assert.deepEqual(proxy.descendants(), []);
    assert.ok(await isFree(proxy.ports.port!));
  });
});
