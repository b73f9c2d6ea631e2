import assert from 'node:assert/strict';
import {
  eventually,
  expectError,
  fixture,
  Gate,
  onBothTransports,
  useCluster,
} from '../support/index.js';

onBothTransports('a multiplexed deployment', (transport) => {
  const cluster = useCluster({ transport, app: fixture('multiplexed.ts') });
  const who = (key: string, gate?: string) => cluster.call('/who', { key, gate });
  const metric = async (name: string, labels = {}) =>
    (await cluster.metrics()).value(`troupe_${name}`, { deployment: 'Model', ...labels });
  const keys = Array.from({ length: 60 }, (_, at) => `tenant-${at}`);

  async function ownersOfKeys(): Promise<string[]> {
    const owners = [];
    for (const key of keys) owners.push((await who(key)).replica);
    return owners;
  }

  it('sends a key to one instance, from whichever caller', async () => {
    const answers = [];
    for (let count = 0; count < 20; count++) answers.push(await who('sticky'));
    assert.equal(answers[0].key, 'sticky');
    assert.equal(new Set(answers.map(({ instance }) => instance)).size, 1);
  });

  it('spills a hot key to another replica when its own is full', async () => {
    const gate = new Gate();
    const calls = Array.from({ length: 12 }, () => who('hot', gate.path));
    await eventually(async () => (await metric('deployment_ongoing_requests')) > 4);
    gate.open();
    const answers = await Promise.all(calls);
    assert.equal(new Set(answers.map(({ replica }) => replica)).size, 2);
    assert.equal(new Set(answers.map(({ instance }) => instance)).size, 2);
  });

  it('never mixes keys in a batch', async () => {
    const asked = ['a', 'b', 'a', 'b'];
    const batches = await cluster.call('/tag', asked);
    assert.deepEqual(
      batches.map(({ key, inputs }) => [...new Set([key, ...inputs])]),
      asked.map((key) => [key]),
    );
    assert.ok(batches.some(({ inputs }) => inputs.length === 2));
  });

  it('fails only the callers of a failed load, and tries again', async () => {
    const weights = new Gate();
    const key = `file:${weights.path}`;
    const [{ message }] = await Promise.all([
      expectError(cluster.post('/who', { key }), 500),
      who('bystander'),
    ]);
    assert.doesNotMatch(message, /weights/);
    weights.open();
    assert.equal((await who(key)).key, key);
    await eventually(async () => (await metric('keyed_loads_total', { outcome: 'failed' })) === 1);
  });

  it('refuses a missing or over-long key', async () => {
    for (const key of [undefined, '', 'é'.repeat(257)]) {
      await expectError(cluster.post('/who', { key }), 400, 'invalid_input');
    }
  });

  it('serves more keys at once than it has room for, and counts them by no key', async () => {
    const answers = await Promise.all(keys.map((key) => who(key)));
    assert.deepEqual(
      answers.map(({ key }) => key),
      keys,
    );
    await eventually(async () => {
      const instances = await metric('keyed_instances');
      const loads = await metric('keyed_loads_total', { outcome: 'loaded' });
      assert.ok(loads > keys.length && instances <= 6);
      assert.equal(await metric('keyed_evictions_total'), loads - instances);
    });
    assert.ok(cluster.logs.some(({ message, key }) => message === 'Torn down' && key === 'sticky'));
    assert.doesNotMatch((await cluster.metrics()).text, /tenant-/);
  });

  it('moves keys only to a replica that is added', async () => {
    const before = await ownersOfKeys();
    await cluster.command(['scale', 'Model', '3']);
    await eventually(async () => {
      const after = await ownersOfKeys();
      const moved = after.filter((owner, at) => owner !== before[at]);
      assert.ok(moved.length > 0 && moved.length < keys.length * 0.7);
      assert.ok(moved.every((owner) => !before.includes(owner)));
    });
  });
});
