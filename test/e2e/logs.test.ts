import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import type { LogRecord } from '@troupe/shared/log/record';
import {
  CLI,
  Cluster,
  eventually,
  execute,
  fixture,
  onBothTransports,
  temporaryProject,
} from '../support/index.js';

onBothTransports('troupe logs', (transport) => {
  const cluster = new Cluster({ transport });

  before(async () => {
    await cluster.open();
    if (transport === 'embedded') await cluster.start();
    else {
      await cluster.controller();
      await Promise.all([cluster.agent('east'), cluster.agent('west'), cluster.proxy()]);
    }
    const project = temporaryProject({ 'app.mjs': readFileSync(fixture('talker.ts')) });
    await cluster.command(['deploy', project.path('app.mjs')]);
    project.close();
    await eventually(() => cluster.call('/say', 'ready'));
  });
  after(() => cluster.close());

  async function records(...args: string[]): Promise<LogRecord[]> {
    const lines = (await cluster.command(['logs', '--json', ...args])).split('\n');
    return lines.filter(Boolean).map((line) => JSON.parse(line));
  }

  /** Waits without starting a command for each look. */
  function logged(text: string, query = '') {
    return eventually(async () =>
      (await (await cluster.admin(`/api/logs?${query}`)).text()).includes(text),
    );
  }

  it('follows a request through console.log and context().log of two deployments', async () => {
    await cluster.call('/say', 'one', { headers: { 'x-request-id': 'order-17' } });
    await cluster.call('/say', 'two');
    await Promise.all([logged('said one'), logged('echo one')]);
    const lines = (await cluster.command(['logs', '--request-id', 'order-17'])).trim().split('\n');
    assert.equal(lines.length, 2);
    assert.ok(lines.some((line) => /info +\S*Talker\S* said one requestId=order-17/.test(line)));
    assert.ok(lines.some((line) => /info +\S*Echo\S* echo one .*length=3/.test(line)));
  });

  it('gathers every node’s lines, and picks out a deployment or a replica', async () => {
    const replicas = await cluster.replicas('Echo');
    assert.equal(new Set(replicas.map(({ node }) => node)).size, transport === 'nats' ? 2 : 1);
    const calls = Array.from({ length: 40 }, () => cluster.call('/say', 'all'));
    await Promise.all([...calls, ...replicas.map(({ id }) => logged('echo all', `replica=${id}`))]);
    const sources = (all: LogRecord[]) =>
      new Set(all.map((each) => `${each.replica} ${each.node}`));
    const expected = replicas.map(({ id, node }) => `${id} ${node}`);
    assert.deepEqual(sources(await records('default/Echo')), new Set(expected));
    const last = await records('--replica', replicas[0]!.id, '--tail', '1');
    assert.deepEqual([last.length, ...sources(last)], [1, expected[0]]);
  });

  it('names the deployments that there are, when asked for another', async () => {
    const { code, stderr } = await cluster.cli(['logs', 'Nonsense']);
    assert.equal(code, 1);
    assert.match(stderr, /Nonsense.*(Echo.*Talker|Talker.*Echo)/);
  });

  it('hides env values', async () => {
    assert.equal((await cluster.post('/leak')).status, 500);
    await Promise.all(['key: ', 'raw ', 'refused '].map((text) => logged(text)));
    const printed = await cluster.command(['logs', 'Talker']);
    assert.match(printed, /raw \[redacted\]/);
    const everything = [printed, ...cluster.processes.map(({ output }) => output)].join();
    assert.doesNotMatch(everything, /dummy-key/);
  });

  it('goes on following while the controller is replaced', async () => {
    const follower = cluster.follow(['logs', 'Talker', '-f']);
    await cluster.call('/note', 'before the restart');
    await follower.until(() => follower.stdout.includes('before the restart'));
    await cluster.main.stop();
    await follower.until(() => follower.stderr.includes('Lost the controller'));
    await cluster.main.restart();
    await eventually(() => cluster.call('/note', 'after the restart'), { timeoutMs: 30_000 });
    await follower.until(() => follower.stdout.includes('after the restart'));
    assert.equal(follower.stdout.split('before the restart').length, 2);
  });

  it('keeps last words and other replicas’ lines through a flood', async () => {
    const [{ id }] = (await cluster.settled('Talker', 1)) as [any];
    const flooder = await eventually(() => cluster.call('/flood'));
    await eventually(() => cluster.processes.some(({ output }) => /Dropped \d+ log/.test(output)));
    await cluster.call('/note', 'still heard');
    await logged('still heard', 'deployment=Talker');
    assert.equal((await cluster.post('/crash')).status, 502);
    await logged('SIGKILL', `replica=${id}`);
    process.kill(flooder, 'SIGKILL');

    const messages = (await records('--replica', id)).map(({ message }) => message);
    assert.ok(messages.includes('filler 11999'));
    assert.ok(messages.includes('out of cheese [redacted]'));
    const events = await (await cluster.admin('/api/events')).text();
    assert.match(events, /out of cheese \[redacted\]/);
  });

  it('ends quietly when its reader has had enough', async () => {
    const script = 'set -o pipefail; "$0" "$1" logs --address "$2" | head -n 1';
    const args = ['-c', script, process.execPath, CLI, cluster.adminUrl];
    const { code, stdout, stderr } = await execute('bash', args);
    assert.deepEqual([code, stdout.split('\n').length, stderr], [0, 2, '']);
  });
});
