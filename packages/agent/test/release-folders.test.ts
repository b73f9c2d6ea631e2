import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { BlobStore } from '@troupe/release/blobs/blob-store';
import { uploadSnapshot } from '@troupe/release/blobs/upload-snapshot';
import { findExtent } from '@troupe/release/project/find-extent';
import { takeSnapshot } from '@troupe/release/snapshot/take-snapshot';
import { createLogger } from '@troupe/shared/log/logger';
import { openLmdbStore } from '@troupe/store/lmdb/lmdb-store';
import type { Store } from '@troupe/store/store';
import { defer } from '../../../test/support/cleanup.js';
import { succeed } from '../../../test/support/process.js';
import { ROOT, TemporaryFolder } from '../../../test/support/project.js';
import { ReleaseFolders } from '../src/releases/release-folders.js';
import { isInRange } from '../src/releases/version-range.js';

const json = JSON.stringify;
const log = createLogger('error', () => {});
const requireIn = (project: string) => createRequire(join(project, 'app.js'));
const packageFiles = (at: string, name: string, more = {}) => ({
  [`${at}/package.json`]: json({ name, version: '1.0.0', ...more }),
  [`${at}/index.js`]: `module.exports = '${name} from ${at}';`,
});

describe('release folders', () => {
  let state: TemporaryFolder;
  let store: Store;
  let progress: string[];
  const agent = () => new ReleaseFolders(state.root, async () => store, log);
  const prepare = (source: any, folders = agent()) =>
    folders.prepare(source, (message) => progress.push(message));

  /** As if from another machine, unless an origin is given. With a main.js, all that it needs. */
  async function ship(folder: string, origin = join(state.root, 'absent')) {
    const hasModule = fs.existsSync(join(folder, 'main.js'));
    const extent = hasModule ? await findExtent(folder, 'main.js') : undefined;
    const snapshot = await takeSnapshot(folder, { exclude: [], extent });
    await uploadSnapshot(snapshot, new BlobStore(store));
    return { kind: 'snapshot', hash: snapshot.hash, origin } as const;
  }

  beforeEach(async () => {
    state = new TemporaryFolder({ 'package.json': json({ type: 'module', workspaces: ['**'] }) });
    store = await openLmdbStore({ stateDir: state.root, cluster: 'test' });
    progress = [];
    process.env.npm_config_offline = 'true';
    process.env.npm_config_cache = state.path('npm-cache');
    defer(() => {
      delete process.env.npm_config_offline;
      delete process.env.npm_config_cache;
      return store.close();
    });
  });

  it('unpacks files, modes and links, once for all who ask, and then needs no store', async () => {
    const model = randomBytes(2_500_000);
    const folder = new TemporaryFolder({ 'a/b/model': model, 'run.sh': '', 'é 語': 'x' });
    fs.chmodSync(folder.path('run.sh'), 0o755);
    fs.symlinkSync('b/model', folder.path('a/latest'));
    const source = await ship(folder.root);
    const [one, other] = [agent(), agent()];
    const projects = await Promise.all([one, one, other].map((each) => prepare(source, each)));

    const project = projects[0]!;
    assert.deepEqual(projects, [project, project, project]);
    assert.equal(fs.readdirSync(state.path('releases')).length, 1);
    assert.ok(model.equals(fs.readFileSync(join(project, 'a/latest'))));
    assert.equal(fs.readFileSync(join(project, 'é 語'), 'utf8'), 'x');
    assert.ok(fs.statSync(join(project, 'run.sh')).mode & 0o100);
    await store.close();
    assert.equal(await prepare(source), project);
  });

  it('leaves nothing behind when a piece is missing, and succeeds once it is there', async () => {
    const folder = new TemporaryFolder({ a: 'a' });
    const source = await ship(folder.root);
    const [hash] = (await new BlobStore(store).fileList(source.hash)).files[0]!.chunks;
    await store.write(`blobs/${hash}`, undefined);
    const folders = agent();
    await assert.rejects(prepare(source, folders), /not in the store/);
    assert.deepEqual(fs.readdirSync(state.path('releases')), []);
    await ship(folder.root);
    assert.ok(fs.existsSync(join(await prepare(source, folders), 'a')));
  });

  it('keeps the module type of where it was written, not of the state folder', async () => {
    const app = { 'app.js': 'console.log(typeof require)' };
    const typeOfRequire = async (folder: string) =>
      (await succeed(process.execPath, [join(await prepare(await ship(folder)), 'app.js')])).trim();
    assert.equal(await typeOfRequire(new TemporaryFolder(app).root), 'function');
    const nested = new TemporaryFolder({
      'package.json': json({ type: 'module' }),
      'a/app.js': app['app.js'],
    });
    assert.equal(await typeOfRequire(nested.path('a')), 'undefined');
  });

  it("borrows the origin's packages, hoisted ones too, but not its Troupe, until it moves on", async () => {
    const dependencies = { near: '1.0.0', '@far/away': '1.0.0', 'troupe-serve': '1.0.0' };
    const folder = new TemporaryFolder({
      'a/package.json': json({ dependencies }),
      ...packageFiles('a/node_modules/near', 'near'),
      ...packageFiles('a/node_modules/troupe-serve', 'troupe-serve'),
      ...packageFiles('node_modules/near', 'near'),
      ...packageFiles('node_modules/@far/away', '@far/away'),
    });
    const source = await ship(folder.path('a'), folder.path('a'));
    const require = requireIn(await prepare(source));
    assert.equal(require('near'), 'near from a/node_modules/near');
    assert.equal(require('@far/away'), '@far/away from node_modules/@far/away');
    assert.equal(dirname(require.resolve('troupe-serve/package.json')), ROOT);

    folder.write({ 'a/package.json': json({ dependencies: { near: '2.0.0' } }) });
    await assert.rejects(prepare(source), /npm install failed.*ENOTCACHED/s);
  });

  it("runs the release's copy of a workspace, not what the origin has since become", async () => {
    const folder = new TemporaryFolder({
      'package.json': json({ workspaces: ['lib'] }),
      ...packageFiles('lib', 'lib'),
    });
    fs.mkdirSync(folder.path('node_modules'));
    fs.symlinkSync('../lib', folder.path('node_modules/lib'));
    const source = await ship(folder.root, folder.root);
    folder.write({ 'lib/index.js': 'module.exports = "edited";' });
    assert.equal(requireIn(await prepare(source))('lib'), 'lib from lib');
  });

  it("uses the agent's own packages only in the version that is asked for", async () => {
    const folder = new TemporaryFolder({
      'package.json': json({ dependencies: { zod: '^4', 'troupe-serve': 'file:../absent' } }),
    });
    const require = requireIn(await prepare(await ship(folder.root)));
    assert.ok(require.resolve('zod').startsWith(fs.realpathSync(join(ROOT, 'node_modules'))));
    assert.doesNotMatch(progress.join(), /npm/);

    folder.write({ 'package.json': json({ dependencies: { zod: '^3' } }) });
    await assert.rejects(prepare(await ship(folder.root)), /Cannot install.*zod/s);
    assert.ok(fs.readdirSync(state.path('packages')).every((name) => name.startsWith('links-')));
  });

  it('runs npm ci once per lockfile, without Troupe or development packages', async () => {
    const folder = new TemporaryFolder({
      ...packageFiles('greet', 'greet', { peerDependencies: { 'troupe-serve': '*' } }),
      ...packageFiles('troupe', 'troupe-serve', { dependencies: { tool: 'file:../tool' } }),
      ...packageFiles('tool', 'tool'),
      'app/package.json': json({
        dependencies: { greet: 'file:greet-1.0.0.tgz', 'troupe-serve': 'file:../troupe' },
        devDependencies: { tool: 'file:../tool' },
        scripts: { prepare: 'node -e ""' },
      }),
    });
    const cwd = folder.path('app');
    await succeed('npm', ['pack', '../greet'], { cwd });
    await succeed('npm', ['install', '--no-audit'], { cwd });
    const first = await ship(cwd);
    folder.write({ 'app/app.js': '// changed' });
    const second = await ship(cwd);
    folder.close();
    fs.rmSync(state.path('npm-cache'), { recursive: true });

    for (const source of [first, second]) {
      const require = requireIn(await prepare(source));
      assert.equal(require('greet'), 'greet from greet');
      assert.throws(() => require('tool'), /Cannot find/);
      const fromGreet = createRequire(require.resolve('greet'));
      assert.equal(dirname(fromGreet.resolve('troupe-serve/package.json')), ROOT);
    }
    assert.equal(progress.filter((message) => /npm/.test(message)).length, 1);
  });

  it('installs workspaces and folders of the project, with a lockfile or without', async () => {
    const folder = new TemporaryFolder({
      'package.json': json({ workspaces: ['libs/*'], dependencies: { local: 'file:./local' } }),
      ...packageFiles('libs/lib', 'lib'),
      ...packageFiles('local', 'local'),
    });
    const unlocked = await ship(folder.root);
    await succeed('npm', ['install', '--no-audit'], { cwd: folder.root });
    for (const source of [unlocked, await ship(folder.root)]) {
      const require = requireIn(await prepare(source));
      assert.deepEqual(
        [require('lib'), require('local')],
        ['lib from libs/lib', 'local from local'],
      );
    }
  });

  it('names a package that the release does not hold', async () => {
    const folder = new TemporaryFolder({
      'package.json': json({ dependencies: { x: 'file:../x' } }),
    });
    await assert.rejects(prepare(await ship(folder.root)), /x comes from ..\/x, which is not in/);
  });

  it('links a folder beside the project, and the package that a tsconfig extends', async () => {
    const folder = new TemporaryFolder({
      'app/package.json': json({ dependencies: { lib: 'file:../lib' } }),
      'app/main.js': '',
      'app/tsconfig.json': json({ extends: 'strict/base.json' }),
      'app/node_modules/strict/package.json': '{}',
      'app/node_modules/strict/base.json': json({ compilerOptions: { strict: true } }),
      ...packageFiles('lib', 'lib'),
    });
    const source = await ship(folder.path('app'));
    folder.close();
    const require = requireIn(await prepare(source));
    assert.equal(require('lib'), 'lib from lib');
    assert.deepEqual(require('strict/base.json'), { compilerOptions: { strict: true } });
  });

  it('installs a workspace once for all edits of it, and keeps that install', async () => {
    const folder = new TemporaryFolder({
      'package.json': json({ workspaces: ['app', 'lib'], scripts: { postinstall: 'true' } }),
      'app/package.json': json({ dependencies: { lib: '*', greet: 'file:../greet-1.0.0.tgz' } }),
      'app/main.js': '',
      ...packageFiles('lib', 'lib'),
      ...packageFiles('greet', 'greet'),
    });
    await succeed('npm', ['pack', './greet'], { cwd: folder.root });
    await prepare(await ship(folder.path('app')));
    folder.write({ 'lib/index.js': 'module.exports = "edited";' });
    const source = await ship(folder.path('app'));
    const require = requireIn(await prepare(source));
    assert.equal(progress.filter((message) => /npm/.test(message)).length, 1);

    for (const name of fs.readdirSync(state.path('packages'))) {
      fs.utimesSync(state.path('packages', name), 1, 1);
    }
    await agent().prune([source]);
    assert.deepEqual([require('lib'), require('greet')], ['edited', 'greet from greet']);
  });

  it("gives an installed plugin the release's version of a sibling, not the origin's", async () => {
    const folder = new TemporaryFolder({
      'package.json': json({ workspaces: ['app', 'lib'] }),
      'app/package.json': json({ dependencies: { lib: '*', plugin: 'file:../plugin-1.0.0.tgz' } }),
      'app/main.js': '',
      ...packageFiles('lib', 'lib'),
      ...packageFiles('plugin', 'plugin', { peerDependencies: { lib: '*' } }),
      'plugin/index.js': "module.exports = require('lib');",
    });
    await succeed('npm', ['pack', './plugin'], { cwd: folder.root });
    await succeed('npm', ['install', '--no-audit'], { cwd: folder.root });
    const source = await ship(folder.path('app'), folder.path('app'));
    folder.write({ 'lib/index.js': 'module.exports = "edited";' });
    assert.equal(requireIn(await prepare(source))('plugin'), 'lib from lib');
  });

  it("does not borrow the origin's copy of a folder that the release holds", async () => {
    const folder = new TemporaryFolder({
      'package.json': json({ dependencies: { local: 'file:./local' } }),
      ...packageFiles('local', 'local'),
      ...packageFiles('node_modules/local', 'local'),
    });
    const project = await prepare(await ship(folder.root, folder.root));
    assert.equal(requireIn(project)('local'), 'local from local');
  });

  it("names the lockfile's package manager if it is absent, and uses no other", async () => {
    const { PATH } = process.env;
    defer(() => Object.assign(process.env, { PATH }));
    process.env.PATH = state.root;
    for (const lockfile of ['pnpm-lock.yaml', 'yarn.lock', 'bun.lock', 'bun.lockb']) {
      const files = { 'package.json': json({ dependencies: { zod: '^4' } }), [lockfile]: '' };
      const cause = `uses ${lockfile.split(/\W/)[0]}, which is not on the agent's PATH`;
      await assert.rejects(prepare(await ship(new TemporaryFolder(files).root)), new RegExp(cause));
    }
  });

  it('prunes only what no agent has used for an hour', async () => {
    const sources = [];
    for (const name of ['kept', 'theirs', 'old']) {
      sources.push(await ship(new TemporaryFolder({ [name]: '' }).root));
    }
    const projects = await Promise.all(sources.map((source) => prepare(source)));
    await agent().prune([]);
    assert.deepEqual(projects.map(fs.existsSync), [true, true, true]);

    for (const parent of [state.path('releases'), state.path('packages')]) {
      for (const name of fs.readdirSync(parent)) fs.utimesSync(join(parent, name), 1, 1);
    }
    await prepare(sources[1]);
    await agent().prune([sources[0]!]);
    assert.deepEqual(projects.map(fs.existsSync), [true, true, false]);
    assert.ok(requireIn(projects[0]!).resolve('zod'));
  });
});

describe('version ranges', () => {
  it('are judged as npm does, or not at all', () => {
    const ranges = ['1.2.3', '*', '1', '1.2', '^1.0.9', '^1', '~1.2.0', '>=0.9'];
    for (const range of ranges) assert.equal(isInRange('1.2.3', range), true, range);
    const others = ['1.2.2', '^1.3', '^0.1', '~1.1.0', '>=2', '^2', '1 || 2', 'next'];
    for (const range of others) assert.equal(isInRange('1.2.3', range), false, range);
    assert.deepEqual(
      ['0.1.9', '0.2.0', '0.1.9-beta'].map((v) => isInRange(v, '^0.1.2')),
      [true, false, false],
    );
  });
});
