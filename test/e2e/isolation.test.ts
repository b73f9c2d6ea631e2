import assert from 'node:assert/strict';
import { existsSync, statSync } from 'node:fs';
import {
  eventually,
  expectError,
  fixture,
  Gate,
  isAlive,
  onBothTransports,
  useCluster,
} from '../support/index.js';

onBothTransports('one call and the others', (transport) => {
  const cluster = useCluster({ transport, app: fixture('isolation.mjs') });
  const reached = (gate: Gate, count: number) =>
    eventually(() => statSync(`${gate.path}.reached`).size === count);

  it('fails only the call that throws an odd error', async () => {
    const gate = new Gate();
    const others = Array.from({ length: 20 }, () => cluster.post('/wait', { gate: gate.path }));
    await reached(gate, 20);
    await expectError(cluster.post('/odd', { kind: 'file' }), 400, 'invalid_input');
    await expectError(cluster.post('/odd', { kind: 'status' }), 500, 'internal');
    await expectError(cluster.post('/odd', { kind: 'text' }), 500, 'internal');
    await eventually(() => cluster.logs.some(({ message }) => message.includes('not 999')));
    gate.open();
    for (const { status } of await Promise.all(others)) assert.equal(status, 204);
  });

  it('takes an endless timeout on an actor call, with no harm to other keys', async () => {
    const keys = Array.from({ length: 20 }, (_, index) => `key-${index}`);
    const adding = keys.map((key, at) => cluster.call('/add', { key, endless: at % 2 === 0 }));
    assert.deepEqual(await Promise.all(adding), Array(20).fill(1));
  });

  it('finishes a detached call whose caller is scaled away', async () => {
    const gate = new Gate();
    const [caller] = await cluster.replicas('Front');
    await cluster.call('/detach', { gate: gate.path });
    await reached(gate, 1);
    await cluster.command(['scale', 'Front', '0']);
    assert.ok(!isAlive(caller.pid));
    await cluster.command(['scale', 'Front', '1']);
    gate.open();
    await eventually(() => existsSync(`${gate.path}.finished`));
  });

  it('replaces a replica whose batch, or whose keyed instances, never settle', async () => {
    const hung = ['a', 'b', 'c'].map((key) => cluster.post('/run', { key, input: 'hang' }));
    hung.push(cluster.post('/score', { input: 'hang' }));
    for (const call of hung) await expectError(call, 504);
    await eventually(async () => (await cluster.call('/score', { input: 'ok' })) === 'ok');
    await eventually(async () => (await cluster.call('/run', { key: 'd', input: 'ok' })) === 'ok');
    assert.match((await cluster.deployment('Worker')).message, /A batch of score is hung/);
    assert.match((await cluster.deployment('Models')).message, /calls are hung/);
    const metrics = await cluster.metrics();
    assert.equal(metrics.value('troupe_replica_restarts_total', { reason: 'stuck' }), 2);
  });
});
