import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { pythonCalls } from '../e2e/python-calls.js';
import {
  eventually,
  expectError,
  fixture,
  Gate,
  isAlive,
  onBothTransports,
  PYTHON,
  startCluster,
  TemporaryFolder,
  temporaryProject,
  useCluster,
} from '../support/index.js';
import { kill } from './observe.js';

const env = { TROUPE_PYTHON: PYTHON };
const SHORT = { 'x-request-timeout-ms': '200' };
const allEnd = (pids: number[]) => eventually(() => assert.deepEqual(pids.filter(isAlive), []));

onBothTransports('a Python process that fails', (transport) => {
  const cluster = useCluster({ transport, app: fixture('python/watched.mjs'), env });
  const { run, start, hold, logOf } = pythonCalls(cluster);
  const lastFailure = (pattern: RegExp) =>
    eventually(async () => {
      assert.match((await cluster.deployment('Watched')).message, pattern);
    });
  const logged = (pattern: RegExp) =>
    eventually(() => cluster.logs.some(({ message }) => pattern.test(message)));

  const DEATHS = { segfault: /by SIGSEGV/, exit: /exited with code 7/, kill: /memory runs out/ };
  for (const [how, cause] of Object.entries(DEATHS)) {
    it(`gives 502 after ${how}, though its children live on, and is replaced`, async () => {
      const pids: number[] = await run('start_children');
      await expectError(start(['die', how]).response, 502);
      await lastFailure(cause);
      await logged(new RegExp(`^dying by ${how}`));
      if (how === 'segfault') await logged(/model\.py", line \d+ in die/);
      await allEnd(pids);
      assert.notEqual((await run('about')).pid, pids[0]);
    });
  }

  it('has a job that it died in tried again', async () => {
    const call = ['die', 'exit', new TemporaryFolder().path('died')];
    const { id } = await cluster.call('/later', call);
    await eventually(async () => {
      const { status, attempts } = await (await cluster.fetch(`/later/${id}`)).json();
      assert.deepEqual([status, attempts], ['succeeded', 2]);
    });
  });

  const LOOPS = { spin: [], spin_async: [], freeze: ['/no/such/gate'] };
  for (const [method, args] of Object.entries(LOOPS)) {
    it(`is found stuck in ${method}(), and the log says where`, async () => {
      const { pid } = await run('about');
      // On a busy machine, so short a deadline may pass before the call has started.
      const tries: string[] = [];
      await eventually(async () => {
        const { id, response } = start([method, ...args], SHORT);
        await response;
        tries.push(id);
        return tries.flatMap(logOf).some(({ message }) => message === 'holding');
      });
      await allEnd([pid]);
      await lastFailure(/Python is stuck/);
      await logged(new RegExp(`model\\.py", line \\d+ in ${method}$`));
      assert.notEqual((await run('about')).pid, pid);
    });
  }

  for (const method of ['hold', 'freeze']) {
    it(`is left alone in a long ${method}(), whatever times out behind it`, async () => {
      const { pid } = await run('about');
      await cluster.call('/checkPython', true);
      const gate = new Gate();
      const { response } = await hold(method, gate.path);
      // Together these take five health timeouts.
      for (let round = 0; round < 12; round++) {
        const path = round % 2 ? '/run' : '/notes';
        await expectError(cluster.post(path, ['echo', 1], { headers: SHORT }), 504);
      }
      gate.open();
      assert.equal(await (await response).text(), 'released');
      await cluster.call('/checkPython', false);
      assert.equal((await run('about')).pid, pid);
    });
  }

  it('goes with a replica that is killed, and with an agent', async () => {
    for (const victim of ['replica', 'agent']) {
      const pids: number[] = await eventually(() => run('start_children'));
      await hold('freeze', new Gate().path);
      const [replica] = await cluster.replicas('Watched');
      await kill(victim === 'replica' ? replica!.pid : cluster.main.pid);
      await allEnd(pids);
    }
  });
});

describe('a release whose Python does not load', () => {
  const app = (target: string) =>
    `import { api, deployment, python } from 'troupe-serve';
    class App {
      async setup() { this.model = await python(${JSON.stringify(target)}); }
      echo = api((value) => this.model.echo(value));
    }
    export default deployment(App).bind();`;

  const BROKEN = {
    './absent.py:Model': /There is no file .*absent\.py/,
    './model.py:Modle': /has no Modle\. Its classes: Model/,
    './imports.py:Model': /No module named 'not_installed'.*imports\.py", line 2/s,
    './crashes.py': /exited with code 9.*last words/s,
  };

  it('stops its rollout with the cause, while the old release serves', async () => {
    const project = temporaryProject({
      'app.mjs': app('./model.py:Model'),
      'model.py': readFileSync(fixture('python/model.py')),
      'imports.py': '\nimport not_installed\n',
      'crashes.py': 'import os\nprint("last words")\nos._exit(9)\n',
    });
    const cluster = await startCluster({ env });
    await cluster.command(['deploy', project.path('app.mjs')]);
    const { pid } = (await cluster.replicas('App'))[0]!;
    for (const [target, cause] of Object.entries(BROKEN)) {
      project.write({ 'app.mjs': app(target) });
      const { code, output } = await cluster.cli(['deploy', project.path('app.mjs')]);
      assert.equal(code, 1, output);
      assert.match(output, cause);
      assert.equal(await cluster.call('/echo', 1), 1);
    }
    assert.equal((await cluster.replicas('App'))[0]!.pid, pid);
  }).timeout(120_000);
});
