import assert from 'node:assert/strict';
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import OpenAI from 'openai';
import { freePort, ROOT, succeed, TemporaryFolder, TestProcess } from '../support/index.js';
import { readPage } from '../support/markdown.js';
import { typeCheck } from '../support/type-check.js';

const EXPORTS = {
  'troupe-serve': [
    'RemoteError',
    'ServeError',
    'api',
    'batch',
    'context',
    'deployment',
    'io',
    'job',
    'jobs',
    'python',
  ],
  'troupe-serve/client': ['ServeError', 'connect'],
  'troupe-serve/node': ['fromNode'],
  'troupe-serve/openai': ['openai'],
  'troupe-serve/testing': ['serve'],
};
/** What running an example leaves in a clone. The state folder may hold an admin token. */
const LEFT_BY_A_RUN = [
  'examples/iris/.troupe/token',
  'examples/iris/node_modules/a/index.js',
  'examples/iris/.venv/pyvenv.cfg',
  'examples/iris/__pycache__/a.pyc',
  'packages/replica/assets/python/troupe/__pycache__/a.pyc',
];
const NPM_INSTALL = ['install', '--prefer-offline', '--no-audit', '--no-fund'];

/** The working tree as a repository of its own. Packing here would rebuild dist/ under other tests. */
async function commitWorkingTree(folder: TemporaryFolder) {
  const files = await succeed('git', [
    'ls-files',
    '-z',
    '--cached',
    '--others',
    '--exclude-standard',
  ]);
  for (const file of files.split('\0').filter((file) => file && existsSync(join(ROOT, file)))) {
    cpSync(join(ROOT, file), folder.path(file));
  }
  const env = { GIT_CONFIG_GLOBAL: '/dev/null' };
  const git = (...args) => succeed('git', args, { cwd: folder.root, env });
  await git('init');
  await git('add', '.');
  await git('-c', 'user.name=Test', '-c', 'user.email=test@example.com', 'commit', '-m', 'Test');
}

describe('the package', function () {
  this.timeout(300_000);
  let repository: TemporaryFolder;
  const tarball = () =>
    repository.path(readdirSync(repository.root).find((name) => name.endsWith('.tgz'))!);
  const packed = async () => (await succeed('tar', ['-tzf', tarball()])).trim().split('\n');

  before('pack it', async () => {
    repository = new TemporaryFolder();
    await commitWorkingTree(repository);
    repository.write(Object.fromEntries(LEFT_BY_A_RUN.map((path) => [path, ''])));
    symlinkSync(join(ROOT, 'node_modules'), repository.path('node_modules'));
    await succeed('npm', ['pack'], { cwd: repository.root });
  });
  after(() => repository.close());

  it('passes publint', async () => {
    await succeed(join(ROOT, 'node_modules/.bin/publint'), ['run', '--strict', tarball()]);
  });

  it('holds only the build, the licence, the manual and the examples', async () => {
    const paths = await packed();
    const topLevel = new Set(paths.map((path) => path.split('/')[1]));
    assert.deepEqual([...topLevel].sort(), [
      'CONTRIBUTING.md',
      'LICENSE',
      'README.md',
      'dist',
      'docs',
      'examples',
      'package.json',
    ]);
    assert.ok(paths.includes('package/dist/dashboard/index.html'));
    assert.ok(paths.includes('package/dist/assets/python/troupe/__init__.py'));
    assert.ok(!paths.some((path) => path.includes('__pycache__')));
    for (const path of LEFT_BY_A_RUN) assert.ok(!paths.includes(`package/${path}`), path);
  });

  it('holds all that its README links to', async () => {
    const paths = await packed();
    const links = readPage('README.md').prose.matchAll(/(?:\]\(|\bsrc=")([^#:)"\s]+)[#)"\s]/g);
    const targets = [...links].map(([, link]) => join('package', link!, '/'));
    assert.ok(targets.includes('package/docs/architecture.md/'));
    const missing = targets.filter(
      (target) => !paths.some((path) => `${path}/`.startsWith(target)),
    );
    assert.deepEqual(missing, []);
  });

  const sources = {
    'a tarball': tarball,
    'a git URL': () => `git+${pathToFileURL(repository.root)}`,
  };
  for (const [name, source] of Object.entries(sources)) {
    let project: TemporaryFolder;
    before(`install it from ${name}`, async () => {
      project = new TemporaryFolder({
        'package.json': '{}',
        'app.ts': readPage('README.md').blocks.find(({ language }) => language === 'ts')!.code,
        'gateway.ts': readPage('docs/openai.md').blocks.find(({ language }) => language === 'ts')!
          .code,
        'handle-types.ts': readFileSync(join(ROOT, 'test/package/handle-types.ts')),
      });
      await succeed('npm', [...NPM_INSTALL, source(), 'zod'], { cwd: project.root });
    });
    after(() => project.close());

    for (const type of ['module', 'commonjs']) {
      describe(`installed from ${name} into an empty folder of type ${type}`, () => {
        before(() => {
          rmSync(project.path('.troupe'), { recursive: true, force: true });
          const manifest = JSON.parse(readFileSync(project.path('package.json'), 'utf8'));
          project.write({ 'package.json': JSON.stringify({ ...manifest, type }) });
        });

        it("type-checks the README's example, with handles that are really typed", async () => {
          assert.equal(await typeCheck(project), '');
        });

        it('exports exactly what is meant', async () => {
          const load = type === 'module' ? 'await import' : 'require';
          for (const [entry, names] of Object.entries(EXPORTS)) {
            const script = `console.log(JSON.stringify(Object.keys(${load}('${entry}')).sort()))`;
            const args = [`--input-type=${type}`, '--eval', script];
            assert.deepEqual(
              JSON.parse(await succeed(process.execPath, args, { cwd: project.root })),
              names,
            );
          }
        });

        it("serves the README's example, and answers the README's curl line", async () => {
          const [port, adminPort] = [await freePort(), await freePort()];
          const run = new TestProcess(project.path('node_modules/.bin/troupe'), ['run', 'app.ts'], {
            cwd: project.root,
            env: { TROUPE_PORT: String(port), TROUPE_ADMIN_PORT: String(adminPort) },
          });
          const curl = readPage('README.md')
            .blocks.flatMap(({ code }) => code.match(/curl .*localhost:8000.*/g) ?? [])[0]!
            .replace('curl', 'curl --fail-with-body --noproxy "*"')
            .replace('localhost:8000', `127.0.0.1:${port}`);
          await run.until(async () => (await fetch(`http://127.0.0.1:${port}/-/healthz`)).ok);
          assert.match(await run.until(() => succeed('sh', ['-c', curl])), /\w/);
          assert.equal((await run.stop()).code, 0);
        });

        it("serves the first example of OpenAI's routes", async () => {
          const port = await freePort();
          const args = ['run', 'gateway.ts'];
          const run = new TestProcess(project.path('node_modules/.bin/troupe'), args, {
            cwd: project.root,
            env: { TROUPE_PORT: String(port), TROUPE_ADMIN_PORT: String(await freePort()) },
          });
          const baseURL = `http://127.0.0.1:${port}/v1`;
          const client = new OpenAI({ baseURL, apiKey: 'none', maxRetries: 0 });
          const answer = await run.until(() =>
            client.responses.create({ model: 'parrot', input: 'Pieces of eight' }),
          );
          assert.equal(answer.output_text, 'Pieces of eight');
          assert.equal((await run.stop()).code, 0);
        });
      });
    }
  }
});
