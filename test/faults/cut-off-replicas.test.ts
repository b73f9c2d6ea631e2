import assert from 'node:assert/strict';
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { connect } from 'nats';
import {
  defer,
  emptyCluster,
  eventually,
  expectError,
  startCluster,
  startNats,
  startRedis,
  TemporaryFolder,
  temporaryProject,
} from '../support/index.js';
import { countLogged, kill, whileFrozen } from './observe.js';

const APP = `
  import { existsSync, writeFileSync } from 'node:fs';
  import { api, deployment } from 'troupe-serve';
  class Model {
    block = api((folder) => {
      writeFileSync(folder + '/blocked', '');
      const never = new Int32Array(new SharedArrayBuffer(4));
      while (!existsSync(folder + '/released')) Atomics.wait(never, 0, 0, 20);
      return 'done';
    });
    measure = api((text) => text.length);
  }
  export default deployment(Model).bind();`;

const app = () => temporaryProject({ 'app.mjs': APP }).path('app.mjs');

describe('a replica that its transport has lost sight of', () => {
  it('keeps its calls while NATS has cut it off for blocking, and is missed when it dies', async () => {
    const [nats, redis] = await Promise.all([
      startNats({ config: 'write_deadline: "300ms"' }),
      startRedis(),
    ]);
    const cluster = await emptyCluster({
      env: { TROUPE_NATS: nats.url, TROUPE_REDIS: redis.url, TROUPE_DIRECT: 'off' },
    });
    await cluster.run(app());
    const proxies = await Promise.all([cluster.proxy(), cluster.proxy()]);
    const measure = async ({ url }, text: string) =>
      (await fetch(`${url}/measure`, { method: 'POST', body: text })).json();
    for (const proxy of proxies) await eventually(async () => (await measure(proxy, 'a')) === 1);
    const [{ id, pid }] = (await cluster.replicas('Model')) as [any];
    const spy = await connect({ servers: nats.url });
    defer(() => spy.close());
    const questions = spy.subscribe(`troupe.*.for.${id}`, { callback() {} });

    const flags = new TemporaryFolder();
    const blocked = cluster.call('/block', flags.root);
    await eventually(() => existsSync(flags.path('blocked')));
    const queued = proxies.map((proxy) => measure(proxy, 'x'.repeat(5e6)));
    await eventually(() => nats.process.output.includes('Slow Consumer Detected: WriteDeadline'));
    // Far more retries than a peer with no witness gets.
    const enough = questions.getReceived() + 60;
    await eventually(() => questions.getReceived() > enough);
    flags.write({ released: '' });
    assert.deepEqual(await Promise.all([blocked, ...queued]), ['done', 5e6, 5e6]);
    await eventually(() => countLogged(cluster.processes, /^Reconnected to NATS/) > 0);

    spy.subscribe('>', { callback() {} });
    await spy.flush();
    const again = new TemporaryFolder();
    const lost = cluster.post('/block', again.root);
    await eventually(() => existsSync(again.path('blocked')));
    await kill(pid);
    await expectError(lost, 502, 'replica_lost');
  });

  it('is reached again after a cleaner has removed the socket folder, and new ones start', async () => {
    const tmp = new TemporaryFolder();
    const cluster = await startCluster({ app: app(), env: { TMPDIR: tmp.root } });
    const sockets = tmp.path(readdirSync(tmp.root).find((name) => name.startsWith('troupe-'))!);
    const before = readdirSync(sockets);
    assert.ok(before.includes('controller'));
    const listeners = [
      cluster.main.pid,
      ...(await cluster.replicas('Model')).map(({ pid }) => pid),
    ];
    await whileFrozen(listeners, async () => rmSync(sockets, { recursive: true }));

    await cluster.command(['scale', 'Model', '2']);
    await cluster.settled('Model', 2);
    await eventually(() => before.every((name) => existsSync(`${sockets}/${name}`)));
    assert.equal(await cluster.call('/measure', 'abc'), 3);
  });
});
