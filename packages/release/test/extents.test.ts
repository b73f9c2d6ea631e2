import assert from 'node:assert/strict';
import { mkdirSync, symlinkSync } from 'node:fs';
import { dirname } from 'node:path';
import { succeed } from '../../../test/support/process.js';
import { TemporaryFolder } from '../../../test/support/project.js';
import { findExtent } from '../src/project/find-extent.js';
import { decodeFileList, encodeFileList } from '../src/snapshot/file-list.js';
import { shippedThoughIgnored } from '../src/snapshot/git-ignored.js';
import { type Snapshot, takeSnapshot } from '../src/snapshot/take-snapshot.js';

type Files = Record<string, string | Uint8Array>;
const json = JSON.stringify;
const pathsOf = ({ files }: Snapshot) => files.map(({ path }) => path).sort();

async function take(folder: TemporaryFolder, project = 'apps/api'): Promise<Snapshot> {
  const extent = await findExtent(folder.path(project), 'app.ts');
  return takeSnapshot(folder.path(project), { exclude: [], required: ['app.ts'], extent });
}

const library = (name: string, more = {}): Files => ({
  [`packages/${name}/package.json`]: json({ name, ...more }),
  [`packages/${name}/index.js`]: '',
});

/** With the links that npm makes. */
function workspace(files: Files): TemporaryFolder {
  const folder = new TemporaryFolder({
    'package.json': json({ workspaces: ['apps/*', 'packages/*'] }),
    'apps/api/package.json': json({ name: 'api' }),
    'apps/api/app.ts': '',
    ...files,
  });
  for (const path of Object.keys(files)) {
    const name = /^packages\/(\w+)\/package\.json$/.exec(path)?.[1];
    if (!name) continue;
    mkdirSync(dirname(folder.path('node_modules', name)), { recursive: true });
    symlinkSync(`../packages/${name}`, folder.path('node_modules', name));
  }
  return folder;
}
const API = ['apps/api/app.ts', 'apps/api/package.json'];
const filesOf = (...names: string[]) => names.flatMap((name) => Object.keys(library(name)).sort());

describe('what a release holds', () => {
  it('is the project folder alone, when that is all it needs', async () => {
    const folder = workspace({
      ...library('unused'),
      'package-lock.json': '{}',
      'secret.js': '',
      'types.ts': '',
      'apps/api/app.ts': `import type { A } from '../../types.js';
        // import '../../secret.js'; new URL('../../secret.js', import.meta.url)
        export const base: A = new URL('../..', import.meta.url);`,
      'apps/api/app.test.ts': "import '../../secret.js';",
    });
    const plain = await takeSnapshot(folder.path('apps/api'), { exclude: [] });
    assert.equal((await take(folder)).hash, plain.hash);
  });

  it('has the siblings that it depends on or imports, to any depth, and no others', async () => {
    const files = {
      'package.json': json({ workspaces: ['apps/*', 'packages/*'], dependencies: { web: '*' } }),
      'package-lock.json': '{}',
      'README.md': '',
      'apps/api/package.json': json({ dependencies: { a: '*' }, devDependencies: { tool: '*' } }),
      'apps/api/app.ts': "import 'undeclared';",
      ...library('a', { peerDependencies: { b: '*' } }),
      ...library('b', { dependencies: { a: '*' } }),
      ...library('undeclared'),
      ...library('tool'),
      ...library('web'),
      'packages/broken/package.json': '{',
    };
    const snapshot = await take(workspace(files));
    const expected = [
      ...API,
      'package-lock.json',
      'package.json',
      ...filesOf('a', 'b', 'undeclared'),
    ];
    assert.deepEqual(pathsOf(snapshot), expected);
    assert.equal(snapshot.layout?.project, 'apps/api');
    assert.deepEqual(snapshot.layout.omitted, [{ folder: '.', name: 'web' }]);
    const elsewhere = workspace({ ...files, 'packages/web/index.js': 'changed' });
    assert.equal((await take(elsewhere)).hash, snapshot.hash);
  });

  it("finds pnpm's members before an install, however their list was saved", async () => {
    const text = "# ours\npackages:\n  - ./apps/*/\n  - 'packages/**'\n  - '!packages/b'";
    const windows = `\ufeff${text.replaceAll('\n', '\r\n')}`;
    for (const saved of [text, windows, Buffer.from(windows, 'utf16le')]) {
      const folder = new TemporaryFolder({
        'pnpm-workspace.yaml': saved,
        'apps/api/package.json': json({ dependencies: { a: 'workspace:*', b: '1' } }),
        'apps/api/app.ts': '',
        ...library('a'),
        ...library('b'),
      });
      assert.deepEqual(pathsOf(await take(folder)), [
        ...API,
        ...filesOf('a'),
        'pnpm-workspace.yaml',
      ]);
    }
  });

  it('has the files above that it imports or names, and nothing beside them', async () => {
    const above = {
      'shared/a.ts': "export * from './deep/b.js'; import words from './words.json'; words;",
      'shared/deep/b.ts': "new Worker(new URL('../work.js', import.meta.url));",
      'shared/work.ts': "const require = createRequire(import.meta.url); require('./old.cjs');",
      'shared/old.cjs': '',
      'shared/words.json': '[]',
      'shared/aliased.ts': '',
      'data/labels.txt': '',
      'locales/en.js': '',
    };
    const project = {
      'api/package.json': '{}',
      'api/tsconfig.json': json({ compilerOptions: { paths: { '@/*': ['../shared/*'] } } }),
      'api/app.ts': `import '../shared/a.js'; import '@/aliased';
        new URL('../data/labels.txt', import.meta.url);
        import(\`../locales/\${process.env.LANG}.js\`);`,
    };
    const folder = new TemporaryFolder({ ...above, ...project, 'shared/other.ts': '', key: '' });
    assert.deepEqual(
      pathsOf(await take(folder, 'api')),
      Object.keys({ ...above, ...project }).sort(),
    );
  });

  it('has every tsconfig that is extended: above, in a sibling, or in an installed package', async () => {
    const snapshot = await take(
      workspace({
        'apps/api/tsconfig.json': `\ufeff// ours\r\n{ "extends": ["../../base", "config/node.json",],
          "references": [{ "path": "../web" }] }`,
        'apps/web/tsconfig.json': '{}',
        'base.json': json({ extends: ['@tsconfig/strict', './base.json'] }),
        ...library('config'),
        'packages/config/node.json': '{}',
        'node_modules/@tsconfig/strict/package.json': '{}',
        'node_modules/@tsconfig/strict/tsconfig.json': '{}',
        'node_modules/@tsconfig/strict/README.md': '',
      }),
    );
    assert.deepEqual(pathsOf(snapshot), [
      '.troupe/node_modules/@tsconfig/strict/package.json',
      '.troupe/node_modules/@tsconfig/strict/tsconfig.json',
      ...API,
      'apps/api/tsconfig.json',
      'base.json',
      'package.json',
      'packages/config/index.js',
      'packages/config/node.json',
      'packages/config/package.json',
    ]);
  });

  it("obeys the root's ignore file, except for code that git ignores", async () => {
    const folder = workspace({
      '.gitignore': 'dist\n*.bin\nkey.json',
      'apps/api/package.json': json({ dependencies: { a: '*' } }),
      'apps/api/app.ts': "import '../../key.json';",
      'apps/api/weights.bin': '',
      'key.json': '{}',
      'packages/a/package.json': json({ name: 'a', main: 'dist/index.js' }),
      'packages/a/dist/index.js': '',
      'packages/a/cache.bin': '',
    });
    const built = ['package.json', 'packages/a/dist/index.js', 'packages/a/package.json'];
    const snapshot = await take(folder);
    assert.deepEqual(pathsOf(snapshot), [...API, ...built]);
    assert.deepEqual(snapshot.lacking, ['key.json']);

    folder.write({ 'apps/api/.troupeignore': '.*', 'packages/a/.troupeignore': '.*\ndist\n*.bin' });
    const chosen = await take(folder);
    assert.deepEqual(shippedThoughIgnored(chosen), ['apps/api/weights.bin']);
    assert.deepEqual(chosen.lacking.sort(), ['key.json', 'packages/a/dist/index.js']);
  });

  it('is refused if its layout would lead out of the release', async () => {
    const none = { project: '.', installs: [], siblings: [], standIns: [], omitted: [] };
    for (const [wrong, message] of [
      [{ project: '..' }, /would leave/],
      [{ installs: [{ root: '.', members: ['/x'] }] }, /would leave/],
      [{ siblings: [{ folder: '.', name: '../x', target: 'a' }] }, /would leave/],
      [{ installs: [null] }, /malformed/],
    ] as const) {
      const { hash, blobs } = encodeFileList({
        files: [],
        links: [],
        layout: { ...none, ...wrong } as any,
      });
      await assert.rejects(
        decodeFileList(hash, async (each) => blobs.get(each)!),
        message,
      );
    }
  });
});

describe('what is shipped though git ignores it', () => {
  it('is listed, with a build folder as one entry, in a repository or out of one', async () => {
    const names = ['app.js', ':key.json', 'dist/a', 'dist/b', 'dist/c/d', 'dist/e', 'mine.txt'];
    const folder = new TemporaryFolder({
      ...Object.fromEntries(names.map((name) => [name, ''])),
      '.gitignore': 'dist\n*key.json',
      '.troupeignore': '',
    });
    const listed = async () =>
      shippedThoughIgnored(await takeSnapshot(folder.root, { exclude: [] }));
    assert.deepEqual(await listed(), [':key.json', 'dist/ (4 files)']);
    await succeed('git', ['init', '--quiet'], { cwd: folder.root });
    folder.write({ '.git/info/exclude': 'mine.txt' });
    assert.deepEqual(await listed(), [':key.json', 'dist/ (4 files)', 'mine.txt']);
  });
});
