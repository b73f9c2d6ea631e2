import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { createLogger } from '@troupe/shared/log/logger';
import { defer } from '../../../test/support/cleanup.js';
import { eventually } from '../../../test/support/eventually.js';
import { succeed } from '../../../test/support/process.js';
import { isAlive } from '../../../test/support/process-table.js';
import { TemporaryFolder } from '../../../test/support/project.js';
import { PYTHON, UV, wheel, withOnlyUv } from '../../../test/support/python.js';
import { findPython } from '../src/python/find-python.js';
import type { Machine } from '../src/python/search.js';
import { Reaper } from '../src/reaper.js';
import { ReleaseFolders } from '../src/releases/release-folders.js';

const OFFLINE = '--no-index\n--find-links wheels\n';
const pyproject = (dependencies: string, more = '') => `
[project]
name = "model"
version = "1"
requires-python = ">=3.10"
dependencies = [${dependencies}]
${more}
[tool.uv]
no-index = true
find-links = ["wheels"]
`;
/** A package in a folder, with a build backend of its own that litters as setuptools does. */
const SOURCE_PACKAGE = {
  'lib/pyproject.toml':
    '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
  'lib/backend.py': `import os, shutil
def build_wheel(folder, *_):
    open("litter", "w").close()
    [name] = os.listdir("wheels")
    shutil.copy("wheels/" + name, folder)
    return name
`,
};

describe('finding Python', () => {
  let state: TemporaryFolder;
  let machine: Machine;
  let env: Record<string, string>;
  let warnings: string[];
  let builds: number;
  let wheels: Record<string, Uint8Array>;

  const newMachine = (): Machine => {
    const log = createLogger('info', () => void builds++);
    const reaper = new Reaper();
    defer(() => reaper.close());
    const noStore = () => Promise.reject(new Error('No store'));
    return { node: 'n1', log, reaper, releases: new ReleaseFolders(state.root, noStore, log) };
  };
  const find = (project: TemporaryFolder, more = {}, source?: any): Promise<any> =>
    findPython(machine, {
      source: source ?? { kind: 'folder', path: project.root, stamp: '' },
      projectFolder: project.root,
      env: { ...env, ...more },
      onProgress: () => {},
      warn: (text) => warnings.push(text),
    });
  const projectOf = (files) => new TemporaryFolder({ ...wheels, ...files });
  const environments = () => fs.readdirSync(state.path('packages'));
  const lock = (project: TemporaryFolder) => succeed(UV, ['lock'], { cwd: project.root, env });
  async function versionIn({ interpreter, cause }: any) {
    assert.equal(cause, undefined);
    return (await succeed(interpreter, ['-c', 'import tiny; print(tiny.VERSION)'])).trim();
  }

  before(() => {
    wheels = { ...wheel('tiny', '1'), ...wheel('tiny', '2') };
  });
  beforeEach(() => {
    // Settings above the state folder, which belong to no release.
    state = new TemporaryFolder({ 'uv.toml': 'not toml', '.python-version': '2.7' });
    env = withOnlyUv(state);
    [warnings, builds, machine] = [[], 0, newMachine()];
  });

  it('takes TROUPE_PYTHON, then .venv, then what uv builds, then python3', async () => {
    const project = projectOf({ 'requirements.txt': '', '.venv/bin/activate': '' });
    fs.symlinkSync(PYTHON, project.path('.venv/bin/python'));
    fs.symlinkSync(PYTHON, state.path('bin/python3'));
    const chosen = async (more = {}) => Object.values(await find(project, more)).slice(1);
    const [venv, python3] = [project.path('.venv/bin/python'), state.path('bin/python3')];

    assert.deepEqual(await chosen({ TROUPE_PYTHON: PYTHON }), [PYTHON, 'TROUPE_PYTHON']);
    assert.deepEqual(await chosen({ TROUPE_PYTHON: 'python3' }), [python3, 'TROUPE_PYTHON']);
    assert.deepEqual(await chosen({ TROUPE_PYTHON: '.venv/bin/python' }), [venv, 'TROUPE_PYTHON']);
    assert.match(
      (await find(project, { TROUPE_PYTHON: '/absent' })).cause,
      /\/absent, and node n1/,
    );
    assert.deepEqual(await chosen({ TROUPE_PYTHON: '' }), [venv, "the project's .venv"]);
    const deployed = { kind: 'snapshot', hash: 'a', origin: project.root };
    assert.equal((await find(projectOf({}), {}, deployed)).interpreter, venv);
    assert.deepEqual([builds, warnings], [0, []]);

    fs.rmSync(venv);
    assert.equal((await find(project)).source, 'built by uv from requirements.txt');
    assert.match(warnings.pop()!, /\.venv is not used/);
    fs.rmSync(state.path('bin/uv'));
    assert.deepEqual(await chosen(), [python3, 'python3 on PATH']);
    assert.match(warnings.pop()!, /requirements\.txt, since uv is not on the PATH/);
    fs.rmSync(python3);
    assert.match((await find(project)).cause, /no python3 on its PATH/);
  });

  it('builds once for the same requirements, however they were saved', async () => {
    const text = `# café\n${OFFLINE}tiny==1\n`;
    const windows = `\ufeff${text.replaceAll('\n', '\r\n')}`;
    const saved = [text, text.trim(), windows, Buffer.from(windows, 'utf16le')];
    const answers = await Promise.all(
      saved.map((each, index) => find(projectOf({ 'requirements.txt': each, 'a.py': `${index}` }))),
    );
    assert.equal(await versionIn(answers[0]), '1');
    machine = newMachine();
    answers.push(await find(projectOf({ 'requirements.txt': text }), { UV_INDEX_A_PASSWORD: 'x' }));
    assert.equal(new Set(answers.map(({ interpreter }) => interpreter)).size, 1);
    assert.deepEqual([builds, environments().length], [1, 1]);
  });

  it('builds again when an included file, a wheel or a setting changes', async () => {
    const project = projectOf({
      'requirements.txt': `${OFFLINE}-r deps/base.txt  # ours`,
      'deps/base.txt': '-r ../requirements.txt\n--constraint=pins.txt\ntiny',
      'deps/pins.txt': 'tiny<2',
    });
    assert.equal(await versionIn(await find(project)), '1');
    project.write({ 'deps/pins.txt': '' });
    assert.equal(await versionIn(await find(project)), '2');
    project.write(wheel('tiny', '3'));
    assert.equal(await versionIn(await find(project)), '3');
    assert.equal(await versionIn(await find(project, { UV_RESOLUTION: 'lowest' })), '1');
  });

  it('installs a wheel or a folder by its path, and leaves the project as it was', async () => {
    const [name, bytes] = Object.entries(wheels)[0]!;
    for (const line of [name, `tiny @ ./${name} ; python_version > "3"`, '-e ./lib']) {
      const project = projectOf({
        'requirements.txt': line,
        ...SOURCE_PACKAGE,
        [`lib/${name}`]: bytes,
      });
      assert.equal(await versionIn(await find(project)), '1', line);
      assert.equal(fs.existsSync(project.path('lib/litter')), false);
    }
  });

  it('prefers uv.lock, leaves out development packages, and refuses a stale lock', async () => {
    const dev = '[dependency-groups]\ndev = ["tool"]';
    const project = projectOf({
      ...wheel('tool', '1'),
      'pyproject.toml': pyproject('"tiny<2"', dev),
      'requirements.txt': 'absent',
    });
    await lock(project);
    const answer = await find(project);
    assert.deepEqual([answer.source, await versionIn(answer)], ['built by uv from uv.lock', '1']);
    await assert.rejects(succeed(answer.interpreter, ['-c', 'import tool']), /No module named/);

    project.write({ 'pyproject.toml': pyproject('"tiny>=2"', dev) });
    assert.match((await find(project)).cause, /uv failed.*needs to be updated/s);
    assert.equal(await versionIn(await find(project, { UV_FROZEN: '1' })), '1');
    project.write({ 'pyproject.toml': '\n[project' });
    assert.match((await find(project)).cause, /Cannot read pyproject\.toml, line 2/);
    fs.rmSync(project.path('pyproject.toml'));
    assert.match((await find(project)).cause, /not the pyproject\.toml/);
  });

  it('asks for the version of Python that the project names', async () => {
    const onPath = { UV_PYTHON: undefined, PATH: dirname(PYTHON) };
    const withFiles = (files) => find(projectOf({ 'requirements.txt': '', ...files }), onPath);
    assert.equal((await withFiles({})).type, 'python');
    assert.match((await withFiles({ '.python-version': '3.99\r\n' })).cause, /Python 3\.99/);
    const future = pyproject('').replace('3.10', '3.98');
    assert.match((await withFiles({ 'pyproject.toml': future })).cause, />=3\.98/);
  });

  it("gives uv's cause with no credentials, keeps nothing, and can be asked again", async () => {
    const url = 'http://ada:hunter22@127.0.0.1:1/$' + '{TOKEN}/tiny-1-py3-none-any.whl?key=sesame';
    const project = projectOf({ 'requirements.txt': `tiny @ ${url}` });
    const { cause } = await find(project, { TOKEN: 'swordfish' });
    assert.match(cause, /requirements\.txt: uv failed.*127\.0\.0\.1:1/s);
    assert.doesNotMatch(cause, /hunter22|swordfish|sesame/);
    assert.deepEqual(environments(), []);
    project.write({ 'requirements.txt': `${OFFLINE}tiny` });
    assert.equal(await versionIn(await find(project)), '2');
  });

  it('ends a build with its agent, and leaves no environment', async () => {
    const pidFile = state.path('pid');
    const project = projectOf({
      ...SOURCE_PACKAGE,
      'requirements.txt': './lib',
      'lib/backend.py': `import os, time\nopen("${pidFile}", "w").write(str(os.getpid()))\ntime.sleep(60)`,
    });
    const answer = find(project);
    const pid = await eventually(() => Number(fs.readFileSync(pidFile, 'utf8')) || assert.fail());
    assert.ok(environments().every((name) => name.startsWith('.scratch-')));
    machine.reaper.close();
    assert.match((await answer).cause, /killed by SIGKILL/);
    await eventually(() => !isAlive(pid));
    assert.deepEqual(environments(), []);
  });

  it('builds again if the Python under an environment has gone', async () => {
    const project = projectOf({ 'requirements.txt': `${OFFLINE}tiny` });
    const { interpreter } = await find(project);
    fs.rmSync(interpreter);
    fs.symlinkSync('/absent/python', interpreter);
    assert.equal(await versionIn(await find(project)), '2');
  });

  it('keeps an environment while its release is kept, through a restart too', async () => {
    const source = { kind: 'snapshot', hash: 'a', origin: '/absent' } as const;
    fs.mkdirSync(state.path('releases/a'), { recursive: true });
    await find(projectOf({ 'requirements.txt': '' }), {}, source);
    const afterHours = async (kept) => {
      for (const name of environments()) fs.utimesSync(join(state.path('packages'), name), 1, 1);
      await newMachine().releases.prune(kept);
      return environments().length;
    };
    assert.deepEqual([await afterHours([source]), await afterHours([])], [1, 0]);
  });
});
