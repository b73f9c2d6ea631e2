import assert from 'node:assert/strict';
import {
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  statSync,
  symlinkSync,
  utimesSync,
} from 'node:fs';
import { join } from 'node:path';
import {
  type Cluster,
  emptyCluster,
  eventually,
  execute,
  onBothTransports,
  PYTHON,
  ROOT,
  startCluster,
  succeed,
  TemporaryFolder,
  temporaryProject,
  troupe,
  UV,
  wheel,
  withOnlyUv,
} from '../support/index.js';
import { typeCheck } from '../support/type-check.js';

const app = (options = {}) => `
import { api, deployment, python } from 'troupe-serve';
class Model {
  async setup() { this.model = await python('./model.py'); }
  ask = api(() => this.model.ask());
}
export default deployment(Model, ${JSON.stringify(options)}).bind();
`;
const model = (answer: string, imports = 'tiny') =>
  `import ${imports}\ndef ask(): return ${answer}\n`;
const requirements = (line: string) => `--no-index\n--find-links wheels\n${line}\n`;
const said = (cluster: Cluster, pattern: RegExp) =>
  cluster.logs.filter(({ message }) => pattern.test(message));

onBothTransports('deploying Python to an agent that has only uv', function (transport) {
  this.timeout(120_000);

  it('builds each environment once, and keeps serving through a failure', async () => {
    const env = withOnlyUv(new TemporaryFolder());
    const cluster = await emptyCluster({ transport });
    await cluster.start({ env });
    const project = temporaryProject({
      ...wheel('tiny', '1'),
      ...wheel('tiny', '2'),
      'app.mjs': app({ replicas: 2 }),
      'model.py': model('tiny.VERSION'),
      'requirements.txt': requirements('tiny==1'),
    });
    const deploy = () => cluster.cli(['deploy', project.path('app.mjs')]);
    const serves = async (answer: string) => {
      const { code, output } = await deploy();
      assert.equal(code, 0, output);
      assert.equal(await cluster.call('/ask'), answer);
    };
    const fails = async (cause: RegExp) => {
      const { code, output } = await deploy();
      assert.match(output, cause);
      assert.deepEqual([code, await cluster.call('/ask')], [1, '1!']);
    };

    await serves('1');
    project.write({ 'app.mjs': app(), 'model.py': model('tiny.VERSION + "!"') });
    await serves('1!');
    assert.equal(said(cluster, /installing Python packages/).length, 1);
    assert.equal(said(cluster, /Using Python at .* \(built by uv from requirements/).length, 3);

    project.write({ 'requirements.txt': requirements('absent') });
    await fails(/Cannot install the Python packages of requirements\.txt.*absent was not found/s);
    renameSync(project.path('requirements.txt'), project.path('unused.txt'));
    await fails(/has no python3 on its PATH/);

    project.write({
      'pyproject.toml': `[project]\nname = "m"\nversion = "1"\ndependencies = ["tiny"]
        [tool.uv]\nno-index = true\nfind-links = ["wheels"]`,
    });
    await succeed(UV, ['lock'], { cwd: project.root, env });
    await serves('2!');
  });
});

describe('the interpreter', () => {
  it("is the origin's .venv for a deploy, unless the deployment names another", async () => {
    const project = temporaryProject({
      'app.mjs': app(),
      'model.py': model('sys.executable', 'sys'),
      'requirements.txt': 'not installed',
    });
    await succeed(PYTHON, ['-m', 'venv', '--without-pip', project.path('.venv')]);
    const cluster = await startCluster({ env: withOnlyUv(new TemporaryFolder()) });
    await cluster.command(['deploy', project.path('app.mjs')]);
    assert.equal(await cluster.call('/ask'), project.path('.venv/bin/python'));

    project.write({ 'app.mjs': app({ env: { TROUPE_PYTHON: PYTHON } }) });
    await cluster.command(['deploy', project.path('app.mjs')]);
    assert.equal(await cluster.call('/ask'), PYTHON);
    assert.ok(cluster.main.output.includes(`Using Python at ${PYTHON} (TROUPE_PYTHON)`));

    project.write({
      'app.mjs': `import { deployment } from 'troupe-serve';
        export default deployment(class Model { call() {} }).bind();`,
    });
    renameSync(project.path('.venv'), project.path('old'));
    await cluster.command(['deploy', project.path('app.mjs')]);
    assert.deepEqual(said(cluster, /installing Python/), []);
  });
});

describe('troupe run --watch, with Python', () => {
  it('restarts for code and requirements, and not for bytecode or an environment', async () => {
    const project = temporaryProject({
      ...wheel('tiny', '1'),
      ...wheel('tiny', '2'),
      'app.mjs': app(),
      'model.py': model('words.WORD + tiny.VERSION', 'tiny, words'),
      'words.py': 'WORD = "one"',
      'requirements.txt': requirements('-r base.txt'),
      'base.txt': 'tiny==1',
      'old/pyvenv.cfg': '',
    });
    const env = withOnlyUv(new TemporaryFolder());
    const cluster = await startCluster({ app: project.path('app.mjs'), args: ['--watch'], env });
    const answers = (text: string) => eventually(async () => (await cluster.call('/ask')) === text);
    await answers('one1');

    project.write({ '__pycache__/a.py': '', 'old/a.py': '', 'new/lib/a.txt': '' });
    project.write({ 'new/pyvenv.cfg': '', 'new/lib/a.py': '', 'words.py': 'WORD = "three"' });
    await answers('three1');
    // As if saved within the same second, which hides a change of the same size from Python.
    const { mtime } = statSync(project.path('words.py'));
    project.write({ 'words.py': 'WORD = "seven"' });
    utimesSync(project.path('words.py'), mtime, mtime);
    await answers('seven1');
    project.write({ 'new/lib/b.py': '', 'base.txt': 'tiny==2' });
    await answers('seven2');
    const files = new Set(said(cluster, /^Reloading$/).map(({ file }) => file));
    assert.deepEqual([...files], [project.path('words.py'), project.path('base.txt')]);
  });
});

describe('troupe init --python', () => {
  it('makes a project that passes its own test, and in which `import troupe` resolves', async () => {
    const folder = new TemporaryFolder();
    assert.equal((await troupe(['init', folder.root, '--python'])).code, 0);
    // What `npm install` would do.
    mkdirSync(folder.path('node_modules'));
    symlinkSync(ROOT, folder.path('node_modules/troupe-serve'));
    for (const name of ['zod', 'tsx'])
      symlinkSync(join(ROOT, 'node_modules', name), folder.path('node_modules', name));
    const bare = new TemporaryFolder();
    await succeed(PYTHON, ['-m', 'venv', '--without-pip', bare.root]);

    const test = await execute(process.execPath, ['--import=tsx', 'app.test.ts'], {
      cwd: folder.root,
      env: { PATH: bare.path('bin') },
    });
    assert.match(test.output, /pass 1/);
    assert.equal(await typeCheck(folder, { skipLibCheck: true }), '');
    const [extraPath] = JSON.parse(
      readFileSync(folder.path('pyrightconfig.json'), 'utf8'),
    ).extraPaths;
    assert.ok(existsSync(folder.path(extraPath, 'troupe/__init__.py')));
    assert.ok(readFileSync(folder.path('mypy.ini'), 'utf8').includes(extraPath));
  });
});
