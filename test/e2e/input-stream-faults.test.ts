import assert from 'node:assert/strict';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { WebSocket } from 'ws';
import {
  type Cluster,
  defer,
  eventually,
  expectError,
  fixture,
  onBothTransports,
  startCluster,
  useCluster,
} from '../support/index.js';
import { openUpload } from './open-upload.js';

const APP = fixture('inputs/counter.mjs');

function linesOf(cluster: Cluster, id: string): string[] {
  return cluster.logs.filter(({ requestId }) => requestId === id).map(({ message }) => message);
}

function send(cluster: Cluster, id: string) {
  const upload = openUpload(`${cluster.url}/count`, { 'x-request-id': id });
  upload.body.write('12345');
  return upload;
}

/** Resolves once the handler has the first bytes. */
async function begin(cluster: Cluster, id: string) {
  const upload = send(cluster, id);
  await eventually(() => linesOf(cluster, id).includes('has 5'));
  return upload;
}

onBothTransports('an upload whose replica goes', (transport) => {
  const cluster = useCluster({ transport, app: APP });

  it('is not run again, though it is idempotent, and one that waited loses nothing', async () => {
    const [replica] = await cluster.settled('Counter', 1);
    const running = await begin(cluster, 'running');
    const waiting = send(cluster, 'waiting');
    await eventually(
      async () => (await cluster.metrics()).value('troupe_deployment_queued_requests') === 1,
    );
    process.kill(replica!.pid, 'SIGKILL');

    await expectError(running.response, 502);
    waiting.body.end('678');
    assert.equal(await (await waiting.response).json(), 8);
    await eventually(() => linesOf(cluster, 'waiting').includes('has 8'));
    assert.equal(linesOf(cluster, 'running').filter((line) => line === 'began').length, 1);
  });

  it('goes on to its end through a rollout', async () => {
    const [old] = await cluster.settled('Counter', 1);
    const { body, response } = await begin(cluster, 'rolled');
    await cluster.command(['restart', '--no-wait']);
    await eventually(async () => {
      const { replicas } = await cluster.deployment('Counter');
      return replicas.some(({ id, state }) => id === old!.id && state === 'STOPPING');
    });
    body.end('678');
    assert.equal(await (await response).json(), 8);
  });

  it("is told when the drain's time is up, and so is its handler", async () => {
    const hasty = await startCluster({ transport, app: APP, env: { DRAIN_MS: '200' } });
    const { response } = await begin(hasty, 'cut');
    await Promise.all([
      hasty.command(['scale', 'Counter', '0']),
      expectError(response, 502, 'draining'),
      eventually(() => linesOf(hasty, 'cut').includes('broke off')),
    ]);
  });
});

describe('a socket to an actor', () => {
  it('keeps its lock through a silence longer than the timeout, and commits at its end', async () => {
    const cluster = await startCluster({ transport: 'nats', app: fixture('inputs/tally.mjs') });
    const headers = { 'x-troupe-key': 'k' };
    const socket = new WebSocket(`${cluster.url.replace('http', 'ws')}/count`, { headers });
    defer(() => socket.terminate());
    const closed = once(socket, 'close');
    await once(socket, 'open');
    socket.send('one');
    await sleep(3500);
    socket.send('two');
    socket.send('bye');
    assert.equal((await closed)[0], 1000);
    assert.equal(await cluster.call('/read', undefined, { headers }), 2);
  });
});
