import assert from 'node:assert/strict';
import {
  type Cluster,
  emptyCluster,
  eventually,
  expectError,
  Firewall,
  troupe,
} from '../support/index.js';
import { countLogged, kill, whileFrozen } from './observe.js';
import { Load, Probe } from './probe.js';

async function linksAre(cluster: Cluster, expected: { direct: number; nats: number }) {
  await eventually(async () => {
    const metrics = await cluster.metrics();
    const count = (lane: string) => metrics.value('troupe_links', { lane });
    assert.deepEqual({ direct: count('direct'), nats: count('nats') }, expected);
  });
}

describe('calls on the direct lane', function () {
  this.timeout(120_000);

  it('all succeed while the only NATS server is frozen, through handles too', async () => {
    const cluster = await emptyCluster({ transport: 'nats', env: { TROUPE_LOG_LEVEL: 'debug' } });
    const probe = new Probe();
    await cluster.run(probe.configure({ back: {} }));
    await linksAre(cluster, { direct: 2, nats: 0 });
    const held = cluster.post('/hold', { flag: 'thawed' });
    await probe.seen('thawed');
    const load = new Load(cluster);

    const everyone = (pattern: RegExp) =>
      eventually(() => countLogged(cluster.processes, pattern) >= 3);
    await whileFrozen([cluster.nats.pid], async () => {
      await everyone(/^NATS cannot be reached/);
      await load.flows();
      assert.ok((await cluster.fetch('/-/healthz')).ok);
    });
    await everyone(/^Reconnected to NATS/);
    probe.raise('thawed');
    assert.equal((await held).status, 200);
    await load.finish();
    assert.ok(load.replies.every(({ back }) => back));
    await linksAre(cluster, { direct: 2, nats: 0 });

    const paths = ['/api/status', '/api/events', '/api/logs', '/metrics'];
    const shown = await Promise.all(paths.map(async (path) => (await cluster.admin(path)).text()));
    for (const text of [...shown, cluster.main.output]) assert.doesNotMatch(text, /ticket|"key"/);

    // With no replica left to call, a proxy without NATS is of no use, and says so.
    const [front] = await cluster.replicas('Front');
    await cluster.nats.stop('SIGKILL');
    await kill(front!.pid);
    await eventually(() => expectError(cluster.post('/who'), 503, 'unavailable'));
    assert.equal((await cluster.fetch('/-/healthz')).status, 503);
  });

  it('outlive a cut in mid-call, and go directly again once they can', async () => {
    const firewall = await Firewall.start();
    const cluster = await emptyCluster({ transport: 'nats' });
    const probe = new Probe();
    await cluster.run(probe.configure(), { args: firewall.flags });
    await cluster.proxy({ args: ['--direct', 'off'] });
    await linksAre(cluster, { direct: 1, nats: 1 });
    const held = cluster.post('/hold', { flag: 'cut' });
    await probe.seen('cut');
    const load = new Load(cluster);

    firewall.drop();
    probe.raise('cut');
    assert.equal((await held).status, 200);
    await linksAre(cluster, { direct: 0, nats: 2 });
    await eventually(() => countLogged(cluster.processes, /^Cannot call a replica directly/) > 0);
    firewall.allow();
    firewall.reset();
    await linksAre(cluster, { direct: 1, nats: 1 });
    await load.finish();
    assert.equal(probe.events('cut').length, 1);
    assert.equal(countLogged(cluster.processes, /^Cannot call a replica directly/), 1);
  });

  it('cannot be set up with a range or a host that makes no sense', async () => {
    const refusals = [
      ['--direct-ports', '7100-7000', /such as 7000-7099/],
      ['--direct-host', '0.0.0.0', /by which others reach this machine/],
      ['--direct-host', 'm1:7000', /with no port/],
    ] as const;
    for (const [flag, value, cause] of refusals) {
      const { code, output } = await troupe(['agent', flag, value]);
      assert.notEqual(code, 0);
      assert.match(output, cause);
    }
  });
});
