import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { toJavaScript } from '../support/compile.js';
import {
  type Cluster,
  defer,
  emptyCluster,
  eventually,
  expectError,
  isAlive,
  onBothTransports,
  succeed,
  TemporaryFolder,
  temporaryProject,
  useCluster,
} from '../support/index.js';

const MIB = 1024 * 1024;
/** Each of these tests runs the command many times, and each run starts several processes. */
const SLOW_TEST_MS = 120_000;

/** Reads its files at each request, so that an edit that reached a running replica would show. */
const APP = `
import { readFileSync, readdirSync } from 'node:fs';
import { deployment } from 'troupe-serve';

class Notes {
  userConfig: unknown;
  reconfigure(userConfig: unknown) { this.userConfig = userConfig; }
  call() {
    return {
      note: readFileSync(new URL('./data/note.txt', import.meta.url), 'utf8'),
      files: readdirSync('.').filter((name) => name !== 'node_modules'),
      folder: process.cwd(),
      userConfig: this.userConfig,
      pid: process.pid,
    };
  }
}
export default deployment(Notes).bind();
`;

const notes = (more = {}) => temporaryProject({ 'app.ts': APP, 'data/note.txt': 'one', ...more });
/** For the tests that are about releases alone, which need not wait for a compiler. */
const plainNotes = () => temporaryProject({ 'app.mjs': toJavaScript(APP), 'data/note.txt': 'one' });

function deploy(cluster: Cluster, project: TemporaryFolder, name: string, env = {}) {
  const module = existsSync(project.path('app.ts')) ? 'app.ts' : 'app.mjs';
  const args = ['deploy', module, '--name', name, '--route-prefix', `/${name}`];
  return cluster.cli(args, { cwd: project.root, env });
}

async function deployed(...args: Parameters<typeof deploy>): Promise<string> {
  const { code, output } = await deploy(...args);
  assert.equal(code, 0, output);
  return output;
}

/** Stands in front of the admin API, and counts the bytes of the bodies sent to it. */
async function meter(adminUrl: string) {
  const counted = { bytes: 0, url: '' };
  const server = createServer((incoming, outgoing) => {
    const { method, url } = incoming;
    const headers = { ...incoming.headers, host: new URL(adminUrl).host };
    const forwarded = request(adminUrl + url, { method, headers }, (answer) => {
      answer.pipe(outgoing.writeHead(answer.statusCode!, answer.headers));
    });
    incoming.on('data', (chunk) => (counted.bytes += chunk.length)).pipe(forwarded);
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  defer(() => server.close());
  counted.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return counted;
}

onBothTransports('deploying', function (transport) {
  this.timeout(SLOW_TEST_MS);
  const cluster = useCluster({ transport });

  it('serves a copy, uploads only what is new, rolls back and deletes', async () => {
    const project = notes({
      'model.bin': randomBytes(3 * MIB),
      'ignored.onnx': Buffer.alloc(2 * MIB),
      '.gitignore': '*.onnx',
      '.env': 'SECRET=1',
    });
    const sent = await meter(cluster.adminUrl);
    const viaMeter = { TROUPE_ADDRESS: sent.url };
    assert.match(await deployed(cluster, project, 'notes', viaMeter), /ignored\.onnx/);
    assert.ok(sent.bytes > 3 * MIB);

    project.write({ 'data/note.txt': 'two' });
    const first = await cluster.call('/notes');
    assert.equal(first.note, 'one');
    assert.deepEqual(first.files, ['.gitignore', 'app.ts', 'data', 'model.bin', 'package.json']);

    sent.bytes = 0;
    await deployed(cluster, project, 'notes', viaMeter);
    assert.ok(sent.bytes < MIB / 10, `${sent.bytes} bytes were sent`);
    const second = await cluster.call('/notes');
    assert.equal(second.note, 'two');
    await deployed(cluster, project, 'notes');
    assert.equal((await cluster.call('/notes')).pid, second.pid);

    project.close();
    await cluster.command(['rollback', 'notes']);
    const third = await cluster.call('/notes');
    assert.equal(third.note, 'one');

    await cluster.command(['delete', 'notes']);
    await eventually(() => expectError(cluster.post('/notes'), 404));
    await eventually(() => !isAlive(third.pid));
  });

  it('refuses what cannot be served, and leaves the old release serving', async () => {
    const project = notes();
    await deployed(cluster, project, 'steady');
    const { pid } = await cluster.call('/steady');
    const refuses = async (cause: RegExp, files = {}) => {
      project.write(files);
      const { code, output } = await deploy(cluster, project, 'steady');
      assert.equal(code, 1, output);
      assert.match(output, cause);
    };
    const failingSetup = 'class Notes { setup() { throw new Error("no weights"); }';
    await refuses(/no weights/, { 'app.ts': APP.replace('class Notes {', failingSetup) });
    await refuses(/app\.ts is ignored/, { 'app.ts': APP, '.troupeignore': '*.ts' });

    const rival = ['deploy', 'app.mjs', '--name', 'rival', '--route-prefix', '/steady'];
    const { code, output } = await cluster.cli(rival, { cwd: plainNotes().root });
    assert.deepEqual([code, /\/steady.*steady/.test(output)], [1, true], output);
    assert.equal((await cluster.call('/steady')).pid, pid);
  });

  it('resumes after a restart, with the project gone', async () => {
    const project = plainNotes();
    await deployed(cluster, project, 'lasting');
    const { pid } = await cluster.call('/lasting');
    project.close();
    await cluster.main.restart();
    const resumed = await eventually(() => cluster.call('/lasting'));
    assert.deepEqual([resumed.note, resumed.pid === pid], ['one', false]);
    await expectError(cluster.post('/notes'), 404);
  });
});

describe('the history of releases', function () {
  this.timeout(SLOW_TEST_MS);
  const cluster = useCluster();

  it('holds the last five', async () => {
    const project = plainNotes();
    const application = async () => (await cluster.status()).applications[0]!;
    const ids: string[] = [];
    for (const userConfig of [1, 2, 3, 4, 5, 6]) {
      const applications = [{ module: 'app.mjs', deployments: [{ name: 'Notes', userConfig }] }];
      project.write({ 'app.json': JSON.stringify({ applications }) });
      await cluster.command(['deploy', project.path('app.json')]);
      ids.push((await application()).release);
    }
    assert.deepEqual((await application()).earlierReleases, ids.slice(1, 5).reverse());

    const { code, output } = await cluster.cli(['rollback', '--to', ids[0]!]);
    assert.equal(code, 1, output);
    assert.match(output, /has no release/);
    await cluster.command(['rollback', '--to', ids[1]!]);
    await eventually(async () => (await cluster.call('/')).userConfig === 2);
  });
});

describe('deploying to an agent on another machine', () => {
  it('installs the packages there, and never the Troupe that package.json names', async () => {
    const folder = new TemporaryFolder({
      'shout/package.json': '{ "name": "shout", "version": "1.0.0" }',
      'shout/index.js': 'module.exports = (text) => text.toUpperCase();',
      'troupe/package.json': '{ "name": "troupe-serve", "version": "0.0.1" }',
      'app/package.json': '{}',
      'app/word.txt': 'shipped',
      'app/app.ts': `
        import { readFileSync } from 'node:fs';
        import shout from 'shout';
        import { deployment } from 'troupe-serve';
        const call = () => [shout(readFileSync('word.txt', 'utf8')), require.resolve('shout')];
        export default deployment(call).bind();`,
    });
    const npm = { npm_config_offline: 'true', npm_config_cache: new TemporaryFolder().root };
    const inProject = { cwd: folder.path('app'), env: npm };
    await succeed('npm', ['pack', '../shout'], inProject);
    await succeed('npm', ['install', '--no-audit', './shout-1.0.0.tgz', '../troupe'], inProject);

    const cluster = await emptyCluster({ transport: 'nats', env: npm });
    await Promise.all([cluster.controller(), cluster.proxy()]);
    await cluster.command(['deploy', 'app.ts', '--no-wait'], inProject);
    folder.close();
    assert.equal(existsSync(folder.root), false);

    const stateDir = new TemporaryFolder().root;
    await cluster.agent('far', { stateDir });
    const [word, resolved] = await eventually(() => cluster.call('/'));
    assert.equal(word, 'SHIPPED');
    assert.ok(resolved.startsWith(stateDir), resolved);
  });
});
