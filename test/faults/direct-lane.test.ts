import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  emptyCluster,
  eventually,
  expectError,
  Firewall,
  freePort,
  isListening,
  troupe,
} from '../support/index.js';
import { countLogged, kill, whileFrozen } from './observe.js';
import { Load, Probe, pidsOf } from './probe.js';

/** Longer than it takes to notice, and than the leader's lease. */
const FREEZE_MS = 8000;

describe('calls on the direct lane', function () {
  this.timeout(120_000);

  it('all succeed while the only NATS server is frozen, and as the control plane recovers', async () => {
    const cluster = await emptyCluster({ transport: 'nats', env: { TROUPE_LOG_LEVEL: 'debug' } });
    await cluster.controller();
    await Promise.all([cluster.controller(), cluster.agent('a'), cluster.proxy()]);
    const probe = new Probe();
    await probe.deploy(cluster, { back: {} });
    await cluster.linked({ direct: 2 });
    const [back] = pidsOf(await cluster.settled('Back', 1));
    const held = cluster.call('/hold', { flag: 'thawed' });
    await probe.seen('thawed');
    const load = new Load(cluster);

    // Each of the four roles logs it, and so does each of the two replicas.
    const everyone = (pattern: RegExp) =>
      eventually(() => countLogged(cluster.processes, pattern) >= 6);
    await whileFrozen([cluster.nats.pid], async () => {
      await Promise.all([sleep(FREEZE_MS), everyone(/^NATS cannot be reached/)]);
      await load.flows();
      assert.ok((await cluster.fetch('/-/healthz')).ok);
    });
    await everyone(/^Reconnected to NATS/);
    // A new link shows that a leader has heard from the agent and the proxy, and sent new routes.
    await eventually(() => cluster.command(['scale', 'Front', '2']));
    await cluster.linked({ direct: 4 });
    probe.raise('thawed');
    assert.equal(await held, back);
    await load.finish();
    assert.ok(load.replies.every(({ back }) => back));
    assert.deepEqual([probe.events('ready').length, probe.events('gone')], [3, []]);

    const paths = ['/api/status', '/api/events', '/api/logs', '/metrics'];
    const shown = await Promise.all(paths.map(async (path) => (await cluster.admin(path)).text()));
    for (const text of [...shown, ...cluster.processes.map(({ output }) => output)]) {
      assert.doesNotMatch(text, /ticket|"key"/);
    }

    // With no replica left to call, a proxy without NATS is of no use, and says so.
    const fronts = pidsOf(await cluster.replicas('Front'));
    await cluster.nats.stop('SIGKILL');
    await Promise.all(fronts.map(kill));
    await eventually(() => expectError(cluster.post('/who'), 503, 'unavailable'));
    assert.equal((await cluster.fetch('/-/healthz')).status, 503);
  });

  it('outlive a cut in mid-call, and go directly again once they can', async () => {
    const firewall = await Firewall.start();
    const cluster = await emptyCluster({ transport: 'nats' });
    const probe = new Probe();
    await cluster.run(probe.configure(), { args: firewall.flags });
    await cluster.proxy({ args: ['--direct', 'off'] });
    await cluster.linked({ direct: 1, nats: 1 });
    const held = cluster.post('/hold', { flag: 'cut' });
    await probe.seen('cut');
    const load = new Load(cluster);

    firewall.drop();
    probe.raise('cut');
    assert.equal((await held).status, 200);
    await cluster.linked({ nats: 2 });
    await eventually(() => countLogged(cluster.processes, /^Cannot call a replica directly/) > 0);
    firewall.allow();
    firewall.reset();
    await cluster.linked({ direct: 1, nats: 1 });
    await load.finish();
    assert.equal(probe.events('cut').length, 1);
    assert.equal(countLogged(cluster.processes, /^Cannot call a replica directly/), 1);
  });

  it('go over NATS to a replica that finds its range of ports used up, until one is free', async () => {
    const port = await freePort();
    const cluster = await emptyCluster({ transport: 'nats' });
    const probe = new Probe();
    await cluster.start({ args: ['--direct-ports', `${port}-${port}`] });
    await probe.deploy(cluster);
    await cluster.linked({ direct: 1 });
    const load = new Load(cluster);

    // The old replica holds the only port until the new one has taken over.
    await probe.deploy(cluster, { version: 'two', front: { replicas: 2 } });
    await cluster.settled('Front', 2);
    await cluster.linked({ direct: 1, nats: 1 });
    assert.equal(countLogged(cluster.processes, /every port of --direct-ports .* is in use/), 2);
    await eventually(() => countLogged(cluster.processes, /^Taking calls directly/) === 1);
    await load.finish();
  });

  it('go over NATS under `--direct off`, where no replica opens a port', async () => {
    const port = await freePort();
    const cluster = await emptyCluster({ transport: 'nats-only' });
    await cluster.run(new Probe().configure({ back: {} }), { args: ['--direct-ports', `${port}`] });
    assert.ok((await cluster.call('/who')).back);
    await cluster.linked({ nats: 2 });
    assert.equal(await isListening(port), false);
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
