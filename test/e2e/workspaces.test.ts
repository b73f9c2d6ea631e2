import assert from 'node:assert/strict';
import { renameSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import {
  type Cluster,
  emptyCluster,
  eventually,
  ROOT,
  startCluster,
  succeed,
  TemporaryFolder,
} from '../support/index.js';
import { startRegistry } from './npm-registry.js';

const json = JSON.stringify;
const PATH = `${join(ROOT, 'node_modules', '.bin')}${delimiter}${process.env.PATH}`;

const APP = `
import { existsSync, readFileSync } from 'node:fs';
import { word, dep as libsDep } from '@acme/lib';
import dep from 'dep';
import { deployment } from 'troupe-serve';
import { note } from '../../../shared/note.mjs';

const call = () => ({
  said: [word, note, readFileSync('note.txt', 'utf8'), dep, libsDep].join(' '),
  hasWeb: existsSync('../web'),
  pid: process.pid,
});
export default deployment(call, { name: 'Api' }).bind();`;

const words = (word: string) => ({ 'packages/words/index.js': `export const word = '${word}';` });

/** A workspace that its package manager has installed, and whose lockfile is behind the registry. */
async function installedWorkspace(manager: 'npm' | 'pnpm') {
  const registry = await startRegistry();
  for (const version of ['1.0.0', '2.0.0']) await registry.publish('dep', version);
  const sibling = manager === 'npm' ? '*' : 'workspace:*';
  const member = (name: string, dependencies = {}) =>
    json({ name: `@acme/${name}`, version: '1.0.0', type: 'module', dependencies });
  const patterns = ['apps/*', 'packages/*'];
  const troupe = new TemporaryFolder({
    'package.json': json({ name: 'troupe-serve', version: '0.0.1' }),
  });
  const outer = new TemporaryFolder();
  const write = (files: Record<string, string>) =>
    outer.write(
      Object.fromEntries(Object.entries(files).map(([at, text]) => [`repo/${at}`, text])),
    );
  write({
    'package.json': json({ private: true, ...(manager === 'npm' && { workspaces: patterns }) }),
    ...(manager === 'pnpm' && { 'pnpm-workspace.yaml': json({ packages: patterns }) }),
    '.npmrc': `registry=${registry.url}`,
    '.gitignore': 'key.json',
    '.troupeignore': '',
    'shared/note.mjs': "export const note = 'above';",
    'apps/api/package.json': member('api', {
      '@acme/lib': sibling,
      dep: '^1.0.0',
      'troupe-serve': `file:${troupe.root}`,
    }),
    'apps/api/src/app.mjs': APP,
    'apps/api/note.txt': 'here',
    'apps/api/key.json': '{}',
    'apps/web/package.json': member('web', { '@acme/lib': sibling }),
    'packages/lib/package.json': member('lib', { '@acme/words': sibling, dep: '^2.0.0' }),
    'packages/lib/index.js': "export * from '@acme/words'; export { default as dep } from 'dep';",
    'packages/words/package.json': member('words'),
    ...words('one'),
  });
  /** Each machine has caches of its own. */
  const machine = () => {
    const home = new TemporaryFolder().root;
    const caches = { npm_config_cache: home, XDG_CACHE_HOME: home, XDG_DATA_HOME: home };
    return { PATH, npm_config_registry: registry.url, npm_config_audit: 'false', ...caches };
  };
  await succeed(manager, ['install'], { cwd: outer.path('repo'), env: machine() });
  for (const version of ['1.1.0', '2.1.0']) await registry.publish('dep', version);
  const hide = () => {
    renameSync(outer.path('repo'), outer.path('hidden'));
    troupe.close();
  };
  return { app: outer.path('repo/apps/api/src/app.mjs'), write, machine, hide };
}

async function answersOfTwoReplicas(cluster: Cluster): Promise<string[]> {
  await cluster.command(['scale', 'Api', '2']);
  const byReplica = new Map<number, string>();
  await eventually(async () => {
    const { pid, said, hasWeb } = await cluster.call('/');
    return byReplica.set(pid, hasWeb ? 'an unused workspace was shipped' : said).size === 2;
  });
  return [...byReplica.values()];
}

const AS_DEPLOYED = 'one above here 1.0.0 2.0.0';

for (const manager of ['npm', 'pnpm'] as const) {
  describe(`a workspace of ${manager}`, function () {
    this.timeout(120_000);

    it('runs as it was deployed, beside its source and on an agent that cannot see it', async () => {
      const { app, write, machine, hide } = await installedWorkspace(manager);
      const cluster = await emptyCluster({ transport: 'nats' });
      await Promise.all([cluster.controller(), cluster.proxy()]);
      // With no package manager, it can only borrow.
      const near = await cluster.agent('near', { env: { PATH: '/nonexistent' } });
      const { code, output } = await cluster.cli(['deploy', app]);
      assert.equal(code, 0, output);
      assert.match(output, /Also shipping.*packages\/lib\/, packages\/words\/.*shared\/note\.mjs/);
      assert.match(output, /Shipping what git ignores: apps\/api\/key\.json/);
      write({ ...words('two'), 'shared/note.mjs': "export const note = 'edited';" });
      assert.deepEqual(await answersOfTwoReplicas(cluster), [AS_DEPLOYED, AS_DEPLOYED]);

      hide();
      await near.stop();
      const far = await cluster.agent('far', { env: machine() });
      assert.equal((await eventually(() => cluster.call('/'))).said, AS_DEPLOYED);
      assert.match(far.output, new RegExp(`installing packages with ${manager}`));
    });
  });
}

describe('troupe run --watch, in a workspace', () => {
  it('reloads when a sibling changes, or a file above that has just been imported', async () => {
    const app = (imports: string) => `${imports}
      import { word } from 'words';
      import { deployment } from 'troupe-serve';
      export default deployment(() => word + (globalThis.mark ?? ''), { name: 'Api' }).bind();`;
    const folder = new TemporaryFolder({
      'package.json': json({ workspaces: ['api', 'packages/*'] }),
      'api/package.json': json({ dependencies: { words: '*' } }),
      'api/app.mjs': app(''),
      'packages/words/package.json': json({ name: 'words', version: '1.0.0', type: 'module' }),
      'mark.mjs': "globalThis.mark = '.';",
      ...words('one'),
    });
    await succeed('npm', ['install', '--offline', '--no-audit'], { cwd: folder.root });
    const cluster = await startCluster({ app: folder.path('api/app.mjs'), args: ['--watch'] });
    const says = (text: string) =>
      eventually(async () => (await (await cluster.fetch('/')).text()) === text);
    folder.write(words('two'));
    await says('two');
    folder.write({ 'api/app.mjs': app("import '../mark.mjs';") });
    await says('two.');
    folder.write({ 'mark.mjs': "globalThis.mark = '!';" });
    await says('two!');
  });
});

describe('a workspace in TypeScript', () => {
  it('is compiled by its own tsconfig files and all that they extend, with its source gone', async () => {
    const folder = new TemporaryFolder({
      'package.json': json({ workspaces: ['api', 'lib'] }),
      'base.json': json({
        extends: 'settings',
        compilerOptions: { paths: { '@/*': ['./above/*'] } },
      }),
      'node_modules/settings/package.json': '{}',
      'node_modules/settings/tsconfig.json': json({
        compilerOptions: { useDefineForClassFields: false },
      }),
      'above/fields.ts': "export const where: string = 'above';",
      'api/package.json': json({ type: 'module', dependencies: { lib: '*' } }),
      'api/tsconfig.json': json({ extends: '../base.json' }),
      'api/app.ts': `
        import { word } from 'lib';
        import { deployment } from 'troupe-serve';
        import { where } from '@/fields';
        class Empty { field?: string; }
        export default deployment(() => [word, where, Object.keys(new Empty())], { name: 'Api' }).bind();`,
      'lib/package.json': json({ name: 'lib', type: 'module', exports: './index.ts' }),
      'lib/tsconfig.json': json({ compilerOptions: { paths: { '@/*': ['./src/*'] } } }),
      'lib/index.ts': "export * from '@/word';",
      'lib/src/word.ts': "export const word: string = 'own paths';",
    });
    symlinkSync('../lib', folder.path('node_modules/lib'));
    const cluster = await startCluster();
    await cluster.command(['deploy', folder.path('api/app.ts')]);
    folder.close();
    await cluster.main.restart();
    assert.deepEqual(await eventually(() => cluster.call('/')), ['own paths', 'above', []]);
  });
});
