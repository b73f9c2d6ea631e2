import assert from 'node:assert/strict';
import { once } from 'node:events';
import { statSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import type { ClusterEvent } from '@troupe/protocol/control/status';
import { versioned } from '../apps/control/project.js';
import {
  type Cluster,
  defer,
  emptyCluster,
  eventually,
  exchange,
  expectError,
  fixture,
  freePort,
  Gate,
  succeed,
  type TroupeProcess,
} from '../support/index.js';
import { kill } from './observe.js';

describe('the control plane', function () {
  this.timeout(120_000);
  let cluster: Cluster;
  let leader: TroupeProcess;
  let standby: TroupeProcess;
  let agent: TroupeProcess;
  let clockStep: Gate;
  let steppable: Record<string, string>;

  before(async () => {
    cluster = await emptyCluster({ transport: 'nats' });
    clockStep = new Gate();
    const preload = `--import=${fixture('control/step-clock.mjs')}`;
    steppable = { NODE_OPTIONS: preload, STEP_CLOCK: clockStep.path };
    leader = await cluster.controller({ env: steppable });
    await eventually(() => cluster.status());
    [standby, agent] = await Promise.all([
      cluster.controller(),
      cluster.agent('a'),
      cluster.proxy(),
    ]);
    await cluster.command(['deploy', versioned({ name: 'shop', version: 'one' })]);
  });
  after(() => cluster.close());

  const serves = (path: string, version: string) =>
    eventually(async () => assert.equal(await cluster.call(`${path}/version`), version));

  /** Another address of the admin API, which hangs up in place of its first reply to a change. */
  async function losingOneReply(delay = async (): Promise<unknown> => undefined) {
    const changes: string[] = [];
    const server = createServer(async ({ method, url, socket }, response) => {
      const answer = await cluster.admin(url!, { method });
      const body = await answer.text();
      if (method === 'GET' || changes.push(`${method} ${url}`) > 1) {
        return void response.writeHead(answer.status).end(body);
      }
      await delay();
      socket.destroy();
    });
    const port = await freePort();
    await once(server.listen(port, '127.0.0.1'), 'listening');
    defer(() => server.close().closeAllConnections());
    return { changes, flags: ['--address', `127.0.0.1:${port}`] };
  }

  it('rolls back once when the reply is lost, and undoes that on a second command', async () => {
    await cluster.command(['deploy', versioned({ name: 'shop', version: 'two' })]);
    const { changes, flags } = await losingOneReply();
    await cluster.command(['rollback', 'shop', ...flags]);
    assert.deepEqual(changes, [changes[0], changes[0]]);
    await serves('/shop', 'one');
    await cluster.command(['rollback', 'shop']);
    await serves('/shop', 'two');
  });

  it('gives the prefix of an application that failed to deploy to one that works', async () => {
    // Routes are sorted by name, so there is a failed application on each side of the healthy one.
    for (const name of ['a-failed', 'z-failed']) {
      const broken = versioned({ name, version: 'broken', routePrefix: '/taken' });
      assert.equal((await cluster.cli(['deploy', broken])).code, 1);
    }
    await expectError(cluster.post('/taken/version'), 503);
    // The command line checks prefixes itself only for a file of several applications.
    const both = versioned(
      { name: 'healthy', version: 'good', routePrefix: '/taken' },
      { name: 'shop', version: 'two' },
    );
    await cluster.command(['deploy', both]);
    await serves('/taken', 'good');
  });

  it('takes a delete whose reply is lost for done', async () => {
    const isGone = async () => !JSON.stringify(await cluster.status()).includes('a-failed');
    assert.equal(await isGone(), false);
    const { changes, flags } = await losingOneReply(() => eventually(isGone));
    assert.match(await cluster.command(['delete', 'a-failed', ...flags]), /Deleted a-failed/);
    assert.equal(changes.length, 2);
  });

  it('starts replicas and rolls out after the wall clock has stepped back an hour', async () => {
    const [{ pid }] = (await cluster.settled('shop/Versioned', 1)) as [any];
    await kill(pid);
    await eventually(async () => (await cluster.replicas('shop/Versioned'))[0]!.pid !== pid);
    const activity = async (): Promise<number[]> => {
      const response = await cluster.admin('/api/activity?application=shop&deployment=Versioned');
      return ((await response.json()) as any).points.map(({ time }: any) => time);
    };
    const before = await activity();

    clockStep.open();
    await cluster.command(['scale', 'shop/Versioned', '2'], { env: steppable });
    await cluster.command(['scale', 'shop/Versioned', '1', '--no-wait']);
    await cluster.command(['rollback', 'shop'], { env: steppable });
    await serves('/shop', 'one');

    const { events } = (await (await cluster.admin('/api/events')).json()) as {
      events: ClusterEvent[];
    };
    assert.ok(events.at(-1)!.time < Date.now() - 3_000_000, 'the clock did not step');
    const after = await activity();
    assert.ok(after.length > before.length);
    assert.deepEqual(
      after,
      after.toSorted((a, b) => a - b),
    );
  });

  it('answers 404 to a path that reads like a host', async () => {
    for (const { adminUrl } of [leader, standby]) {
      for (const path of ['//', '//[', '//x/api/status', '/api/applications/%/y']) {
        const request = `GET ${path} HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\n\r\n`;
        assert.match(await exchange(adminUrl, request), /^HTTP\/1.1 404/, path);
      }
    }
  });

  it('counts each thing once when the standby is scraped too', async () => {
    await eventually(async () =>
      assert.match(await (await cluster.admin('/metrics')).text(), /^troupe_http_requests_total/m),
    );
    const scrape = await fetch(`${standby.adminUrl}/metrics`);
    assert.equal(scrape.status, 200);
    assert.doesNotMatch(await scrape.text(), /^[^#\n]/m);
  });

  it('shows the version of every member', async () => {
    const version = (await cluster.command(['--version'])).trim();
    const { controller, nodes, proxies } = await cluster.status();
    assert.deepEqual(
      [controller!, ...nodes, ...proxies].map((member) => member.version),
      [version, version, version],
    );
  });

  it('says why a store refuses writes, obeys SIGTERM meanwhile, and recovers', async () => {
    const requireReplicas = (count: string) =>
      succeed('redis-cli', [
        '-u',
        cluster.redis.url,
        'config',
        'set',
        'min-replicas-to-write',
        count,
      ]);
    await requireReplicas('1');
    const cause = /NOREPLICAS/;
    await eventually(async () =>
      assert.match(JSON.stringify((await cluster.status()).problems), cause),
    );
    assert.match(await cluster.command(['status']), /^Problem on controller.*NOREPLICAS/m);
    const health = await expectError(fetch(`${leader.adminUrl}/-/healthz`), 503);
    assert.match(health.message, cause);
    await eventually(() => leader.logs.some(({ message }) => /^Problem.*NOREPLICAS/.test(message)));

    const newcomer = await cluster.controller({ args: ['--cluster', 'never-led'] });
    await eventually(() => newcomer.logs.some(({ message }) => cause.test(message)));
    assert.match((await expectError(fetch(`${newcomer.adminUrl}/api/status`), 503)).message, cause);
    assert.equal((await newcomer.stop()).code, 0);
    // Left running, the standby could win the lease that has lapsed meanwhile.
    assert.equal((await standby.stop()).code, 0);

    await requireReplicas('0');
    await eventually(async () => assert.deepEqual((await cluster.status()).problems, []));
    assert.ok((await fetch(`${leader.adminUrl}/-/healthz`)).ok);
  });

  it('fails the health checks of the controller and the agent while NATS is down', async () => {
    const aliveFile = join(agent.args[agent.args.indexOf('--state-dir') + 1]!, 'agent.alive');
    await cluster.nats.stop('SIGKILL');
    const health = await eventually(() => expectError(fetch(`${leader.adminUrl}/-/healthz`), 503));
    assert.match(health.message, /NATS/);
    await eventually(() => Date.now() - statSync(aliveFile).mtimeMs > 4500);
  });
});
