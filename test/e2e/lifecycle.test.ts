import assert from 'node:assert/strict';
import {
  emptyCluster,
  eventually,
  fixture,
  Gate,
  isAlive,
  isFree,
  onBothTransports,
  startCluster,
  temporaryProject,
  useCluster,
} from '../support/index.js';

const app = fixture('core/lifecycle.ts');

onBothTransports("a replica's life", (transport) => {
  const cluster = useCluster({ transport, app, args: ['--log-level', 'debug'] });

  it('runs the hooks in order, and handles work in them', () =>
    eventually(async () => {
      const expected = [{ setup: 42 }, { reconfigure: { threshold: 0.5 } }, 'checkHealth'];
      assert.deepEqual(await cluster.call('/hooks'), expected);
    }));

  it('gives a replica its env, and shows the values nowhere', async () => {
    assert.equal(await cluster.call('/environment'), 'hunter2');
    const shown = [
      JSON.stringify(await cluster.status()),
      (await cluster.metrics()).text,
      cluster.main.output,
    ];
    assert.doesNotMatch(shown.join(), /hunter2/);
  });

  it('writes only JSON log lines when the output is no terminal', () => {
    const lines = cluster.main.stdout.split('\n').slice(0, -1);
    assert.ok(lines.length > 0);
    for (const line of lines) {
      const { time, level, message } = JSON.parse(line);
      assert.deepEqual([typeof time, typeof level, typeof message], ['number', 'string', 'string']);
    }
  });

  it('drains calls when it scales down', async () => {
    await cluster.command(['scale', 'Vocabulary', '2']);
    const gate = new Gate();
    const calls: Promise<string>[] = [];
    const holding = () => cluster.logs.filter(({ message }) => message === 'holding');
    while (new Set(holding().map(({ replica }) => replica)).size < 2) {
      calls.push(cluster.call('/slowly', { gate: gate.path }));
      await eventually(() => holding().length === calls.length);
    }
    await cluster.command(['scale', 'Vocabulary', '1', '--no-wait']);
    const leaving = await eventually(async () => {
      const { replicas } = await cluster.deployment('Vocabulary');
      return replicas.find(({ state }) => state === 'STOPPING') ?? false;
    });
    gate.open();
    assert.deepEqual(
      await Promise.all(calls),
      calls.map(() => 'finished'),
    );
    await cluster.settled('Vocabulary', 1);
    await eventually(() => !isAlive(leaving.pid));
    await eventually(() =>
      cluster.logs.some(({ message, replica }) => message === 'teardown' && replica === leaving.id),
    );
  });

  it('ends at Ctrl-C: callers torn down first, exit code 0, nothing left', async () => {
    const { main } = cluster;
    const seen = cluster.logs.length;
    assert.equal((await main.interrupt()).code, 0);
    const teardowns = cluster.logs.slice(seen).filter(({ message }) => message === 'teardown');
    assert.deepEqual(
      teardowns.map(({ deployment }) => deployment),
      ['Hooked', 'Vocabulary'],
    );
    assert.deepEqual(main.descendants(), []);
    assert.ok(await isFree(main.ports.port!));
  });
});

onBothTransports('troupe start', (transport) => {
  it('serves nothing at first, and resumes what was deployed, at its scaled count', async () => {
    const cluster = await startCluster({ transport });
    assert.deepEqual((await cluster.status()).applications, []);
    assert.match(await cluster.command(['status']), /no applications|nothing/i);

    await cluster.command(['deploy', greeterProject().path('app.js')]);
    await cluster.command(['scale', 'greet', '2']);
    assert.equal((await cluster.main.stop()).code, 0);

    // `troupe run` in between neither resumes that nor changes it.
    const run = await cluster.run(fixture('core/greeter.ts'), { args: ['--name', 'other'] });
    assert.deepEqual(
      (await cluster.status()).applications.map(({ name }) => name),
      ['other'],
    );
    assert.equal(await cluster.call('/', {}), 'Hello, world, from other');
    await run.stop();

    await cluster.start();
    await cluster.settled('default/greet', 2);
    assert.equal((await cluster.status()).applications.length, 1);
    assert.equal(await eventually(() => cluster.call('/', {})), 'deployed');
  });
});

describe('one role a process', () => {
  it('serves once a controller, an agent and a proxy have found each other, in any order', async () => {
    const cluster = await emptyCluster({ transport: 'nats' });
    await cluster.proxy();
    assert.equal((await cluster.fetch('/-/healthz')).status, 503);
    await cluster.launch('agent', { args: ['--node', 'early', '--resources', 'gpu=2'] });
    await cluster.controller({ args: ['--initial', greeterProject().path('app.js')] });

    const [replica] = await cluster.settled('greet', 1);
    assert.equal(await eventually(() => cluster.call('/', {})), 'deployed');
    assert.equal((await cluster.fetch('/-/healthz')).status, 200);
    const { nodes, proxies } = await cluster.status();
    assert.deepEqual(
      [replica!.node, nodes[0]!.resources, proxies.length],
      ['early', { gpu: 2 }, 1],
    );
  });

  it('exits on an --initial file that does not load, unless something is deployed', async () => {
    const cluster = await emptyCluster({ transport: 'nats' });
    const project = greeterProject();
    project.write({ 'broken.js': 'export default (' });
    const broken = { args: ['--initial', project.path('broken.js')] };
    assert.equal((await (await cluster.launch('controller', broken)).exited).code, 1);

    const first = await cluster.controller({ args: ['--initial', project.path('app.js')] });
    await eventually(() => cluster.deployment('greet'));
    await first.stop();
    const second = await cluster.controller(broken);
    await second.until(() => /broken\.js.*goes on serving/.test(second.output));
    assert.equal((await cluster.status()).applications.length, 1);
  });

  it('keeps clusters that share NATS and Redis apart', async () => {
    const cluster = await emptyCluster({ transport: 'nats' });
    const blue = await cluster.start({ args: ['--cluster', 'blue'] });
    const green = await cluster.start({
      args: ['--cluster', 'green'],
      stateDir: `${cluster.stateDir}-green`,
    });
    await cluster.command(['deploy', greeterProject().path('app.js'), '--address', blue.adminUrl]);
    assert.equal(await cluster.call('/', {}), 'deployed');
    const { applications, nodes } = await cluster.status(green.adminUrl);
    assert.deepEqual([applications, nodes.length], [[], 1]);
    assert.deepEqual(await (await fetch(`${green.url}/-/routes`)).json(), {});
  });
});

function greeterProject() {
  return temporaryProject({
    'app.js': `import { deployment } from 'troupe-serve';
      export default deployment(() => 'deployed', { name: 'greet' }).bind();`,
  });
}
