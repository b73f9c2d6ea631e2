// What makes a start quick must not change what is started.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import {
  emptyCluster,
  eventually,
  isAlive,
  startCluster,
  TemporaryFolder,
  temporaryProject,
} from '../support/index.js';

const part = (word: string) => `
  interface Unused {
    inOutput: never;
  }
  class Fields { unset?: string }
  const line = /part.ts:(\\d+)/.exec(new Error().stack!)![1];
  export default ['${word}', 'line ' + line, ...Object.keys(new Fields())].join(', ');`;

/** tsx compiles the application's folder, and Troupe itself a sibling with options of its own. */
function sources(word: string, useDefineForClassFields: boolean): Record<string, string> {
  const tsconfig = JSON.stringify({ compilerOptions: { useDefineForClassFields } });
  return {
    'app/package.json': '{ "type": "module" }',
    'app/app.ts': `import { api, deployment } from 'troupe-serve';
      import own from './part.js';
      import sibling from '../lib/part.js';
      class Parts { parts = api(() => [own, sibling]); }
      export default deployment(Parts).bind();`,
    'app/part.ts': part(word),
    'app/tsconfig.json': tsconfig,
    'lib/part.ts': part(word),
    'lib/tsconfig.json': tsconfig,
  };
}

describe('the start-up caches', () => {
  const CACHES = ['tsx-cache', 'troupe.compiled', 'troupe.cache'];
  const FIRST = ['first, line 6', 'first, line 6'];
  let project: TemporaryFolder;
  let temporary: TemporaryFolder;

  const cache = (name: string) => temporary.path(`${name}-${process.geteuid?.()}`);
  const filesOf = (name: string) =>
    fs.readdirSync(cache(name)).map((file) => join(cache(name), file));

  async function answer(env = {}): Promise<unknown> {
    const app = project.path('app/app.ts');
    const cluster = await startCluster({ app, env: { TMPDIR: temporary.root, ...env } });
    return cluster.call('/parts').finally(() => cluster.close());
  }
  const answerWithNoCompiler = () => answer({ ESBUILD_BINARY_PATH: '/usr/bin/false' });

  beforeEach(() => {
    project = temporaryProject(sources('first', false));
    temporary = new TemporaryFolder();
  });

  it('are filled by commands that start together, and then nothing is compiled', async () => {
    await assert.rejects(answerWithNoCompiler());
    assert.deepEqual(await Promise.all([answer(), answer(), answer()]), [FIRST, FIRST, FIRST]);
    assert.deepEqual(await answerWithNoCompiler(), FIRST);
  });

  it('follow a change to a source or to a tsconfig.json', async () => {
    await answer();
    project.write(sources('other', false));
    assert.deepEqual(await answer(), ['other, line 6', 'other, line 6']);
    project.write(sources('other', true));
    assert.deepEqual(await answer(), ['other, line 6, unset', 'other, line 6, unset']);
  });

  it('are mended when their files have been cut short', async () => {
    await answer();
    for (const file of CACHES.flatMap(filesOf)) fs.truncateSync(file, fs.statSync(file).size >> 1);
    assert.deepEqual(await answer(), FIRST);
    assert.deepEqual(await answerWithNoCompiler(), FIRST);
  });

  it('are not believed, or written, once another user could have changed them', async () => {
    await answer();
    for (const file of filesOf('tsx-cache')) {
      fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace('first', 'wrong'));
    }
    assert.deepEqual(await answer(), ['wrong, line 6', 'first, line 6']);
    for (const name of CACHES) fs.chmodSync(cache(name), 0o777);
    const before = CACHES.flatMap(filesOf);
    project.write({ 'lib/part.ts': part('other') });
    assert.deepEqual(await answer(), ['first, line 6', 'other, line 6']);
    assert.deepEqual(CACHES.flatMap(filesOf), before);
  });

  it('are done without where their folders cannot be made', async () => {
    for (const name of CACHES) fs.writeFileSync(cache(name), '');
    assert.deepEqual(await answer(), FIRST);
  });

  it('drop the oldest compiled files past 5,000', async () => {
    const compiled = CACHES.slice(0, 2);
    for (const name of compiled) {
      fs.mkdirSync(cache(name), { mode: 0o700 });
      for (let old = 0; old < 5100; old++) fs.writeFileSync(join(cache(name), `old-${old}`), '');
    }
    await answer();
    // A process adds its own few files after it has made room.
    for (const name of compiled) assert.ok(filesOf(name).length < 5010, name);
    assert.deepEqual(await answerWithNoCompiler(), FIRST);
  });
});

describe('the process that `troupe run` starts ahead of its first replica', () => {
  /** Its module loads only once there is a file named `go`. */
  const slowProject = (rest: string) =>
    temporaryProject({
      'app.ts': `import { existsSync, writeFileSync } from 'node:fs';
        import { setTimeout as sleep } from 'node:timers/promises';
        import { api, deployment } from 'troupe-serve';
        writeFileSync('loading', '');
        while (!existsSync('go')) await sleep(10);
        class Who { who = api(() => ({ pid: process.pid, colour: process.env.COLOUR })); }
        ${rest}`,
    });

  /** `early` is all that the command has started by the time that the module is first loading. */
  async function begin(rest: string, args: string[] = []) {
    const [project, cluster] = [slowProject(rest), await emptyCluster()];
    const run = await cluster.launch('run', { args: [project.path('app.ts'), ...args] });
    await run.until(() => fs.existsSync(project.path('loading')));
    const early = run.descendants().filter((pid) => /^\S*node /.test(commandOf(pid)));
    assert.equal(early.length, 2, 'the manifest reader and the spare');
    const allEnd = () => eventually(() => !early.some(isAlive));
    return { cluster, run, early, allEnd, go: () => project.write({ go: '' }) };
  }

  it('becomes that replica', async () => {
    const { cluster, run, early, go } = await begin('export default deployment(Who).bind();');
    go();
    await run.ready();
    assert.ok(early.includes((await cluster.call('/who')).pid));
  });

  it('is ended if the replica needs another environment', async () => {
    const app = "export default deployment(Who, { env: { COLOUR: 'red' } }).bind();";
    const { cluster, run, allEnd, go } = await begin(app);
    go();
    await run.ready();
    assert.equal((await cluster.call('/who')).colour, 'red');
    await allEnd();
  });

  it('is done without if it has died', async () => {
    const { cluster, run, early, go } = await begin('export default deployment(Who).bind();');
    const spare = early.find((pid) => commandOf(pid).includes('replica.js')) as number;
    process.kill(spare, 'SIGKILL');
    await eventually(() => commandOf(spare) === '');
    go();
    await run.ready();
    assert.notEqual((await cluster.call('/who')).pid, spare);
    assert.doesNotMatch(run.output, /SIGKILL/);
  });

  it('is ended if the module fails, while --watch goes on', async () => {
    const { run, allEnd, go } = await begin("throw new Error('broken');", ['--watch']);
    go();
    await run.until(() => run.output.includes('Waiting for a change'));
    await allEnd();
  });

  it('is ended if the command is killed', async () => {
    const { run, allEnd } = await begin('');
    run.kill('SIGKILL');
    await allEnd();
  });

  it("does not take a project's util.ts for Node's, when it connects to NATS", async () => {
    const names = ['util', 'path', 'net', 'crypto', 'events', 'esbuild'];
    const project = slowProject('export default deployment(Who).bind();');
    project.write({
      ...Object.fromEntries(names.map((name) => [`${name}.ts`, `throw new Error('${name}.ts');`])),
      'tsconfig.json': '{ "compilerOptions": { "baseUrl": "." } }',
      go: '',
    });
    const cluster = await startCluster({ transport: 'nats', app: project.path('app.ts') });
    assert.ok((await cluster.call('/who')).pid);
  });
});

/** Empty once the process has gone. */
function commandOf(pid: number): string {
  return spawnSync('ps', ['-ww', '-o', 'command=', '-p', `${pid}`], { encoding: 'utf8' }).stdout;
}
