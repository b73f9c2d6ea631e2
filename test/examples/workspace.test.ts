// Each command that a user types here is read from the example's README, and run by a shell.
import assert from 'node:assert/strict';
import { cpSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from 'troupe-serve/client';
import { launchBrowser } from '../support/browser.js';
import {
  Cluster,
  defer,
  eventually,
  freePort,
  ROOT,
  succeed,
  TemporaryFolder,
  TestProcess,
} from '../support/index.js';
import { readPage } from '../support/markdown.js';

const EXAMPLE = 'examples/workspace';
const TARBALL = 'troupe-serve-0.0.0.tgz';
const QUIET_NPM = {
  npm_config_prefer_offline: 'true',
  npm_config_audit: 'false',
  npm_config_fund: 'false',
  no_proxy: '127.0.0.1',
};

/** As `npm pack` would, which would also rebuild dist/ under the other tests. */
async function pack(tarball: string): Promise<void> {
  const folder = new TemporaryFolder();
  for (const name of ['package.json', 'dist']) {
    cpSync(join(ROOT, name), folder.path('package', name), { recursive: true });
  }
  await succeed('tar', ['-czf', tarball, 'package'], { cwd: folder.root });
  folder.close();
}

describe('the workspace example', function () {
  this.timeout(300_000);
  const cluster = new Cluster({ transport: 'nats', token: 'admin-token', env: QUIET_NPM });
  let workspace: TemporaryFolder;
  /** A machine of the cluster. It has Troupe and the secrets, and none of the example's packages. */
  let server: TemporaryFolder;
  let ports: { api: number; admin: number; web: number };

  /** The README's block that has `words`, on this test's ports. */
  function block(words: string): string {
    const { code } = readPage(`${EXAMPLE}/README.md`).blocks.find(({ code }) =>
      code.includes(words),
    )!;
    return onOwnPorts(code);
  }
  const onOwnPorts = (text: string) =>
    text
      .replace(/(localhost|127\.0\.0\.1):8000/g, `127.0.0.1:${ports.api}`)
      .replaceAll(':5173', `:${ports.web}`);
  const shell = (env = {}) => ({ cwd: workspace.root, env: { ...QUIET_NPM, ...env } });
  const type = (words: string, env = {}) => succeed('sh', ['-ec', block(words)], shell(env));
  const edit = (folder: TemporaryFolder, path: string, change: (text: string) => string) =>
    folder.write({ [path]: change(readFileSync(folder.path(path), 'utf8')) });

  const api = (path: string, init?: RequestInit) =>
    fetch(`http://127.0.0.1:${ports.api}/notes${path}`, init);
  const client = (options = {}) => connect<any>(`http://127.0.0.1:${ports.api}/notes`, options);
  async function signIn(user: string) {
    const token = await client().signIn({ user, password: 'open-sesame' });
    return { headers: { authorization: `Bearer ${token}` } };
  }

  before('set it up', async () => {
    ports = { api: await freePort(), admin: await freePort(), web: await freePort() };
    [workspace, server] = [new TemporaryFolder(), new TemporaryFolder()];
    const filter = (path: string) => !/workspace\/.*(node_modules|\.troupe|\.env)$/.test(path);
    cpSync(join(ROOT, EXAMPLE), workspace.root, { recursive: true, filter });
    for (const path of ['apps/web/index.html', 'apps/web/package.json']) {
      edit(workspace, path, onOwnPorts);
    }
    await pack(workspace.path(TARBALL));
    await type('npm install');
    await succeed('cp', ['-RPl', workspace.path('node_modules'), server.root]);
    for (const name of ['@notes', 'express', 'jose']) {
      rmSync(server.path('node_modules', name), { recursive: true });
    }
    cpSync(workspace.path('.env'), server.path('secrets.env'));
  });
  after(async () => {
    await cluster.close();
    for (const folder of [workspace, server]) folder?.close();
  });

  it('type-checks, the page against the API', async () => {
    await type('typecheck');
  });

  it('serves curl and its page under --watch, and reloads when the library changes', async () => {
    const env = { TROUPE_PORT: `${ports.api}`, TROUPE_ADMIN_PORT: `${ports.admin}` };
    const run = new TestProcess('sh', ['-ec', block('--watch')], shell(env));
    // The page's server stops when its input ends, and a test's processes have none.
    const web = new TestProcess('sh', ['-ec', `sleep 300 | ${block('npm start')}`], shell());
    const ada = await run.until(() => signIn('ada'), { timeoutMs: 60_000 });

    assert.match(await type('curl'), /"tags":\["errands"\].*Buy milk #Errands\n$/);
    assert.equal((await api('/export.txt')).status, 401);
    assert.equal((await api('/list', { method: 'POST' })).status, 401);
    assert.equal(await (await api('/export.txt', await signIn('grace'))).text(), '');

    const pageUrl = `http://127.0.0.1:${ports.web}`;
    await web.until(async () => (await fetch(pageUrl)).ok);
    const browser = await launchBrowser();
    defer(() => browser.close());
    const page = await browser.newPage();
    await page.goto(pageUrl);
    const submit = async (label: string, text: string) => {
      await page.getByLabel(label).fill(text);
      await page.keyboard.press('Enter');
    };
    await page.getByLabel('Name').fill('ada');
    await submit('Password', 'guess');
    await page.getByText(/The password is wrong\. \(request \w+\)/).waitFor();
    await submit('Password', 'open-sesame');
    await submit('Note', '<b>Call</b> Grace');
    await page.getByText('<b>Call</b> Grace').waitFor();
    assert.deepEqual(await page.getByRole('listitem').allTextContents(), [
      'Buy milk #Errands',
      '<b>Call</b> Grace',
    ]);

    edit(workspace, 'packages/tags/index.ts', (text) => text.replace('toLower', 'toUpper'));
    await run.until(async () => {
      assert.deepEqual((await client(ada).add({ text: '#new' }))[0].tags, ['NEW']);
    });
    await run.interrupt();
  });

  it('deploys to a cluster that cannot see it, and takes a new secret at a restart', async () => {
    const onServer = {
      cli: server.path('node_modules/troupe-serve/dist/troupe.js'),
      cwd: server.root,
    };
    const withSecrets = { ...onServer, args: ['--env-file', 'secrets.env'] };
    await cluster.open();
    await cluster.controller(onServer);
    await cluster.proxy({ ...onServer, port: ports.api });
    const target = { TROUPE_ADDRESS: cluster.adminUrl, TROUPE_TOKEN: cluster.token };

    // No agent joins until the release is stored and the sources and packages are out of its reach.
    const deploy = new TestProcess('sh', ['-ec', block('troupe deploy')], shell(target));
    await deploy.until(async () => (await cluster.status()).applications.length > 0);
    for (const path of ['apps', 'packages', 'package-lock.json', 'node_modules/express', '.env']) {
      rmSync(workspace.path(path), { recursive: true });
    }
    await cluster.agent('m1', withSecrets);
    assert.equal((await deploy.exited).code, 0, deploy.output);

    const ada = await eventually(() => signIn('ada'));
    assert.match(await type('curl'), /Buy milk #Errands\n$/);
    assert.match(await (await api('/tags/ERRANDS', ada)).text(), /Buy milk/);
    assert.doesNotMatch(JSON.stringify([await cluster.status(), cluster.logs]), /open-sesame/);

    edit(server, 'secrets.env', (text) => text.replace('KEY=', 'KEY=new-'));
    await type('troupe restart', target);
    assert.equal((await api('/export.txt', ada)).status, 401);
    assert.equal(
      await (await api('/export.txt', await signIn('ada'))).text(),
      'Buy milk #Errands\n',
    );
  });
});
