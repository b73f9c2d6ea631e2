import assert from 'node:assert/strict';
import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import {
  emptyCluster,
  eventually,
  execute,
  ROOT,
  startCluster,
  TemporaryFolder,
  temporaryProject,
  troupe,
} from '../support/index.js';
import { typeCheck } from '../support/type-check.js';

const greeter = (greeting: string) => `
import { writeFileSync } from 'node:fs';
import { api, deployment } from 'troupe-serve';
import words from './words.json' with { type: 'json' };

class Greeter {
  greet = api(() => {
    writeFileSync('results.json', '{}');
    return ${greeting} + words.mark;
  });
}
export default deployment(Greeter).bind();
`;

describe('troupe run --watch', () => {
  it('rolls out each save, and keeps serving through a broken one', async () => {
    const project = temporaryProject({ 'app.ts': greeter("'one'"), 'words.json': '{"mark":"."}' });
    const cluster = await startCluster({ app: project.path('app.ts'), args: ['--watch'] });
    // Any failed request ends the test at once.
    const greeting = async (expected: string) => {
      let failure: unknown;
      await eventually(async () => {
        const response = await cluster.post('/greet');
        if (!response.ok) failure = response.status;
        return !!failure || (await response.text()) === expected;
      });
      assert.equal(failure, undefined);
    };
    await greeting('one.');

    project.write({ 'app.ts': greeter('"unclosed') });
    await eventually(() => /app\.ts:9:\d+/.test(cluster.main.output));
    await greeting('one.');
    project.write({ 'app.ts': greeter("'two'") });
    await greeting('two.');
    project.write({ 'words.json': '{"mark":"!"}' });
    await greeting('two!');

    const reloads = cluster.logs.filter(({ message }) => message === 'Reloading');
    assert.ok(reloads.every(({ file }) => !String(file).endsWith('results.json')));
  });

  it('waits for a fix when the first version cannot start', async () => {
    const app = (body: string) => `
      import { deployment } from 'troupe-serve';
      class Model { setup() { ${body} } call() { return 'up'; } }
      export default deployment(Model).bind();`;
    const project = temporaryProject({ 'app.ts': app("throw new Error('no weights')") });
    const cluster = await emptyCluster();
    const run = await cluster.launch('run', { args: [project.path('app.ts'), '--watch'] });
    await run.until(() => /no weights.*app\.ts:3.*Waiting for a change/.test(run.output));
    project.write({ 'app.ts': app('') });
    await run.until(async () => (await (await cluster.fetch('/')).text()) === 'up');
  });
});

describe('troupe run --inspect', () => {
  it("pauses at a handler's error, and leaves the paused replica alone", async () => {
    const project = temporaryProject({
      'app.ts': `import { api, deployment } from 'troupe-serve';
        class Fragile {
          label = 'mine';
          fail = api((input: unknown) => {
            throw new Error('broken');
          });
        }
        export default deployment(Fragile, { healthCheckTimeoutMs: 100, requestTimeoutMs: 300 }).bind();`,
    });
    const cluster = await startCluster({ app: project.path('app.ts'), args: ['--inspect'] });
    const { url } = await eventually(
      () => cluster.logs.find(({ message }) => message === 'Inspector listening') ?? false,
    );
    assert.match(String(url), /^ws:\/\/127\.0\.0\.1:/);
    const [before] = await cluster.replicas('Fragile');

    const script = join(ROOT, 'test/e2e/debugger-client.mjs');
    const { stdout, output } = await execute(process.execPath, [
      '--experimental-websocket',
      script,
      String(url),
      `${cluster.url}/fail`,
    ]);
    const paused = JSON.parse(stdout || assert.fail(output));
    assert.deepEqual(paused, {
      source: pathToFileURL(project.path('app.ts')).href,
      line: 5,
      values: ['broken', [{ id: 7 }], 'mine'],
      status: 504,
    });
    assert.equal((await cluster.post('/fail', {})).status, 500);
    assert.equal((await cluster.replicas('Fragile'))[0]!.pid, before!.pid);
  });
});

describe('troupe init', () => {
  it('makes a project that type-checks and passes its own test, through serve()', async () => {
    const folder = new TemporaryFolder();
    assert.equal((await troupe(['init', folder.root])).code, 0);
    // What `npm install` would do. test/package installs for real.
    await mkdir(folder.path('node_modules'));
    symlinkSync(ROOT, folder.path('node_modules/troupe-serve'));
    for (const name of ['zod', 'tsx'])
      symlinkSync(join(ROOT, 'node_modules', name), folder.path('node_modules', name));

    const test = await execute(process.execPath, ['--import=tsx', 'app.test.ts'], {
      cwd: folder.root,
    });
    assert.match(test.output, /pass 1/);
    assert.equal(test.code, 0);
    assert.equal(await typeCheck(folder, { skipLibCheck: true }), '');
    const [, schema] = /\$schema=(.*)/.exec(readFileSync(folder.path('troupe.yaml'), 'utf8'))!;
    assert.ok(existsSync(folder.path(schema!)));
  });

  it('overwrites nothing', async () => {
    const folder = new TemporaryFolder({ 'app.ts': 'mine' });
    const { code, stderr } = await troupe(['init', folder.root]);
    assert.deepEqual([code, readFileSync(folder.path('app.ts'), 'utf8')], [1, 'mine']);
    assert.match(stderr, /app\.ts exists/);
    assert.equal(existsSync(folder.path('package.json')), false);
  });
});

describe('the help', () => {
  it('has an example for every command, and docs/cli.md has every flag', async () => {
    const manual = readFileSync(join(ROOT, 'docs/cli.md'), 'utf8');
    const commands = [...(await troupe(['--help'])).stdout.matchAll(/^ {2}([a-z]+) \[/gm)]
      .map(([, name]) => name!)
      .filter((name) => name !== 'help');
    assert.equal(commands.length, 16);
    for (const command of commands) {
      const { stdout } = await troupe([command, '--help']);
      assert.match(stdout, new RegExp(`Examples?:\\n.*troupe ${command}`));
      for (const [, short, flag] of stdout.matchAll(/^ {2}(?:(-\w), )?(--[a-z-]+)/gm)) {
        assert.ok(
          flag === '--help' || manual.includes(`\`${short ?? flag}`) || manual.includes(` ${flag}`),
          flag,
        );
      }
    }
  });
});
