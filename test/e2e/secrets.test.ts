import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { keyOf, pemOf, SecretProject, TELLTALE } from '../apps/secrets/project.js';
import {
  type Cluster,
  defer,
  emptyCluster,
  eventually,
  expectError,
  onBothTransports,
  type Server,
  succeed,
  temporaryProject,
  troupe,
} from '../support/index.js';

/** Calls without a pause until `work` is done. Each call must succeed, and count exactly once. */
async function underTraffic(cluster: Cluster, work: () => Promise<unknown>): Promise<void> {
  let done = false;
  const call = async () => {
    let { count } = (await cluster.call('/add')).vault;
    while (!done) assert.equal((await cluster.call('/add')).vault.count, ++count);
  };
  await Promise.all([call(), work().finally(() => (done = true))]);
}

async function assertServes(cluster: Cluster, edition: string) {
  const answer = await cluster.call('/add');
  assert.deepEqual([answer.key, answer.vault.pem], [keyOf(edition), pemOf(edition)]);
  return answer;
}

/** Every byte that passes through the test's own NATS server from now on. */
async function listenIn(nats: Server): Promise<() => string> {
  const socket = connect(nats.port, '127.0.0.1').setEncoding('latin1');
  defer(() => socket.destroy());
  let heard = '';
  socket.on('error', () => {});
  socket.on('data', (text: string) => {
    heard += text;
    if (text.includes('PING\r\n')) socket.write('PONG\r\n');
  });
  await once(socket, 'data');
  socket.write('CONNECT {"verbose":false,"headers":true}\r\nSUB > 1\r\nPING\r\n');
  await eventually(() => heard.includes('PONG'));
  return () => heard;
}

/** Both directions of each link to the controller. Calls carry what the application puts in them. */
function controlTraffic(heard: string): string {
  const opened = heard.matchAll(/MSG troupe\.default\.at\.controller 1 \S+\.([^.:\s]+):/g);
  const channels = [...opened].map(([, channel]) => `.${channel}:`);
  return heard
    .split(/(?=MSG troupe\.)/)
    .filter((message) => channels.some((channel) => message.split('\r\n')[0]!.includes(channel)))
    .join();
}

/** The files of the embedded store, or Redis's append-only log of every write. */
async function storedBytes(cluster: Cluster): Promise<string> {
  const where = ['-u', cluster.redis?.url, 'config', 'get', 'dir'];
  const folder = cluster.redis
    ? (await succeed('redis-cli', where)).split('\n')[1]!
    : cluster.stateDir;
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => readFileSync(join(parentPath, name), 'latin1'))
    .join();
}

onBothTransports('secrets given by reference', (transport) => {
  it('reach replicas, and not the store, the controller, status, events or logs', async () => {
    const project = new SecretProject();
    const cluster = await emptyCluster({ transport });
    const heard = cluster.nats && (await listenIn(cluster.nats));
    await cluster.start({ args: project.args });
    const said = [await cluster.command(['deploy', project.config])];

    await expectError(cluster.post('/spill'), 500);
    await expectError(cluster.post('/crash'), 502);
    const admin = async (path) => (await cluster.admin(`/api/${path}`)).text();
    await eventually(async () => assert.match(await admin('events'), /last words \[redacted]/));
    await cluster.settled('Front', 1);
    project.rotate('revoked');
    said.push((await cluster.cli(['restart', 'Front'])).output);

    // Each place must also show that it is the one where a secret would have been.
    const places: Record<string, [string, RegExp]> = {
      store: [await storedBytes(cluster), /"fromEnv":"SERVICE_KEY"/],
      status: [await admin('status'), /The service refused \[redacted]/],
      events: [await admin('events'), /The service refused \[redacted]/],
      logs: [await admin('logs?limit=1000'), /Cannot sign with \[redacted]/],
      'standard output': [cluster.main.output, /spilled \[redacted]/],
      'the command line': [said.join(), /The service refused \[redacted]/],
    };
    if (heard) places.wire = [controlTraffic(heard()), /SERVICE_KEY.*spilled \[redacted]/s];
    for (const [place, [text, proof]] of Object.entries(places)) {
      assert.ok(proof.test(text), `${place} lacks ${proof}`);
      assert.equal(RegExp(`.{0,200}${TELLTALE}.{0,80}`, 's').exec(text)?.[0], undefined, place);
    }
  });
});

describe('troupe restart', () => {
  it('rotates secrets under `run` with no failed call, or leaves the old replicas', async () => {
    const project = new SecretProject();
    const cluster = await emptyCluster();
    await cluster.run(project.config, { args: project.args });
    const first = await assertServes(cluster, 'first');

    project.secrets.write({ env: '' });
    await underTraffic(cluster, async () => {
      const { code, stderr } = await cluster.cli(['restart', 'default/Front']);
      assert.equal(code, 1);
      assert.match(stderr, /restart failed.* env.KEY has no value .* SERVICE_KEY is not set/);
    });
    assert.equal((await assertServes(cluster, 'first')).pid, first.pid);

    project.rotate('second');
    await underTraffic(cluster, () => cluster.command(['restart', 'Vault']));
    const { pid, vault } = await cluster.call('/add');
    assert.deepEqual([pid, vault.pem], [first.pid, pemOf('second')]);
    await underTraffic(cluster, () => cluster.command(['restart']));
    await assertServes(cluster, 'second');
    assert.equal((await cluster.status()).applications[0]!.status, 'RUNNING');
  });

  it('outlives its leader, and a rollback brings no old secret back', async () => {
    const project = new SecretProject();
    const cluster = await emptyCluster({ transport: 'nats' });
    const leader = await cluster.controller();
    await Promise.all([cluster.agent('a', { args: project.args }), cluster.proxy()]);
    await Promise.all([cluster.command(['deploy', project.config]), cluster.controller()]);
    project.folder.write({ 'edition.txt': '2' });
    await cluster.command(['deploy', project.config]);
    const { release, earlierReleases } = (await cluster.status()).applications[0]!;

    project.rotate('second');
    await underTraffic(cluster, async () => {
      const asked = await cluster.admin('/api/applications/default/restart?id=1', {
        method: 'POST',
      });
      await leader.stop('SIGKILL');
      assert.equal(asked.status, 200);
      assert.doesNotMatch(leader.output, /restart is complete/);
      await eventually(() => cluster.main.output.includes('The restart is complete'));
      await Promise.all([cluster.settled('Front', 1), cluster.settled('Vault', 1)]);
    });
    await assertServes(cluster, 'second');
    const after = (await cluster.status()).applications[0]!;
    assert.deepEqual([after.release, after.earlierReleases], [release, earlierReleases]);

    await cluster.command(['rollback']);
    await assertServes(cluster, 'second');
  });
});

describe('secrets on the machine that deploys', () => {
  const deployOf = (files, env = {}) =>
    troupe(['deploy', 'app.mjs'], {
      cwd: temporaryProject(files).root,
      // Each of these deploys fails before it calls a controller.
      env: { TROUPE_ADDRESS: 'http://127.0.0.1:0', ...env },
    });
  const app = (reference, body = '') => `import { deployment } from 'troupe-serve';
    class A { constructor() { ${body} } call() {} }
    export default deployment(A, { env: { KEY: ${reference} } }).bind();`;

  it('explains a placeholder that a constructor trips on, and masks a real value', async () => {
    const files = { 'app.mjs': app('{ fromEnv: "T_KEY" }', 'throw Error(process.env.KEY)') };
    assert.match((await deployOf(files)).stderr, /no value for KEY, so .* placeholder.* setup\(\)/);
    assert.match((await deployOf(files, { T_KEY: TELLTALE })).stderr, /Error: \[redacted]/);
  });

  it('refuses to ship the file that a reference names', async () => {
    const { stderr } = await deployOf({ 'app.mjs': app('{ fromFile: "key" }'), key: TELLTALE });
    assert.match(stderr, /key holds a secret, and would be stored/);
  });
});

describe('--env-file', () => {
  it("sets Troupe's own flags too", async () => {
    const folder = temporaryProject({ a: 'TROUPE_TOKEN=first', b: 'TROUPE_TOKEN=second' });
    const cluster = await emptyCluster();
    await cluster.start({
      args: ['--env-file', folder.path('a'), `--env-file=${folder.path('b')}`],
    });
    const statusWith = async (token) =>
      (await cluster.admin('/api/status', { headers: { authorization: `Bearer ${token}` } }))
        .status;
    assert.deepEqual([await statusWith('first'), await statusWith('second')], [401, 200]);
  });
});
