import assert from 'node:assert/strict';
import { join } from 'node:path';
import {
  CLI,
  defer,
  eventually,
  expectError,
  fixture,
  isAlive,
  onBothTransports,
  ROOT,
  succeed,
  temporaryProject,
  useCluster,
} from '../support/index.js';

onBothTransports('watching an actor', (transport) => {
  const cluster = useCluster({ transport, app: fixture('watched.mjs') });
  const call = (key: string, method: string) => cluster.call('/call', { key, method });

  /** The counts that a client has been sent so far, `null` for no state. */
  async function watch(key: string) {
    const abort = new AbortController();
    defer(() => abort.abort());
    const response = await cluster.post('/watch', { key }, { signal: abort.signal });
    assert.equal(response.status, 200);
    let text = '';
    (async () => {
      for await (const bytes of response.body) text += Buffer.from(bytes);
    })().catch(() => {});
    const counts = () =>
      text
        .split('\n')
        .slice(0, -1)
        .map((line) => JSON.parse(line).count);
    const shows = (...all: unknown[]) => eventually(() => assert.deepEqual(counts(), all));
    return { shows, leave: () => abort.abort() };
  }

  it('shows what calls and jobs commit, and nothing else', async () => {
    const { shows } = await watch('a, b/c');
    await shows(null);
    await expectError(cluster.post('/call', { key: 'a, b/c', method: 'refuse' }), 409);
    await call('a, b/c', 'add');
    await shows(null, 1);
    await call('a, b/c', 'addLater');
    await shows(null, 1, 101);
    await call('a, b/c', 'forget');
    await shows(null, 1, 101, null);
  });

  it("takes neither the key's turn nor the replica's one slot", async () => {
    await call('busy', 'add');
    const holding = await cluster.post('/call', { key: 'busy', method: 'hold' });
    const { shows } = await watch('busy');
    await shows(1);
    await holding.body.cancel();
    await call('busy', 'add');
    await shows(1, 2);
  });

  it('shows what `troupe actors` deletes and imports', async () => {
    await call('tools', 'add');
    const { shows } = await watch('tools');
    await cluster.command(['actors', 'delete', 'Counter', 'tools']);
    await shows(1, null);
    const script = `echo '{"key":"tools","state":{"count":7}}' | "$@"`;
    const target = ['--address', cluster.adminUrl, '--state-dir', cluster.stateDir];
    const command = [process.execPath, CLI, 'actors', 'import', 'Counter', ...target];
    await succeed('sh', ['-c', script, 'sh', ...command]);
    await shows(1, null, 7);
  });

  it('goes on through a kill and a restart, and holds up no drain', async () => {
    await call('moving', 'add');
    const { shows } = await watch('moving');
    const [killed] = await cluster.replicas('Counter');
    process.kill(killed.pid, 'SIGKILL');
    await eventually(async () => (await cluster.settled('Counter', 1))[0].pid !== killed.pid);
    await call('moving', 'add');
    await shows(1, 2);
    const [replaced] = await cluster.replicas('Counter');
    await cluster.command(['restart', 'Counter']);
    await eventually(() => !isAlive(replaced.pid));
    await call('moving', 'add');
    await shows(1, 2, 3);
  });

  it('ends when its client leaves', async () => {
    await eventually(async () => (await cluster.call('/open')) === 0);
    const { leave } = await watch('left');
    assert.equal(await cluster.call('/open'), 1);
    leave();
    await eventually(async () => (await cluster.call('/open')) === 0);
  });

  it('asks for a key', async () => {
    const { message } = await expectError(cluster.post('/watch', {}), 400);
    assert.match(message, /Counter needs a key/);
  });
});

describe('watching an actor from a test', () => {
  it('follows the handle that serve() gives, until the cluster closes', async () => {
    const project = temporaryProject({
      'app.mjs': `import { deployment } from 'troupe-serve';
        class Counter { state = 0; add() { this.state++; } }
        export default deployment(Counter, { actor: {} }).bind();`,
      'check.mjs': `import { serve } from ${JSON.stringify(join(ROOT, 'dist/testing.js'))};
        const { handle, close } = await serve('app.mjs');
        const counter = handle.$with({ key: 'k' });
        try {
          for await (const state of counter.$watch()) {
            console.log(state);
            await (state === 2 ? close() : counter.add());
          }
        } catch (error) {
          console.log(error.message);
        }`,
    });
    const output = await succeed(process.execPath, ['check.mjs'], { cwd: project.root });
    assert.equal(output, 'undefined\n1\n2\nThe cluster has been closed.\n');
  });
});
