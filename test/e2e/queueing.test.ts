import assert from 'node:assert/strict';
import { text } from 'node:stream/consumers';
import {
  type Cluster,
  eventually,
  expectError,
  fixture,
  Gate,
  onBothTransports,
  rawRequest,
  useCluster,
} from '../support/index.js';

const app = fixture('core/turnstile.ts');
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** Fills the replica's only slot. Returns what frees it. */
async function occupy(cluster: Cluster, id: string) {
  const gate = new Gate();
  const call = cluster.call('/enter', { gate: gate.path }, { headers: { 'x-request-id': id } });
  await eventually(() => cluster.logs.some(({ requestId }) => requestId === id));
  const release = () => {
    gate.open();
    return call;
  };
  return { input: { gate: gate.path }, release };
}

async function enteredWith(cluster: Cluster, prefix: string) {
  return (await cluster.call('/ledger')).entered.filter((id) => id.startsWith(prefix));
}

onBothTransports('a queue', (transport) => {
  const cluster = useCluster({ transport, app, env: { QUEUE_LIMIT: '100' } });
  const gaugeReaches = (name, value) =>
    eventually(async () =>
      assert.equal((await cluster.metrics()).value(`troupe_deployment_${name}`), value),
    );

  it('runs none of 50 calls whose clients left while they waited', async () => {
    const { input, release } = await occupy(cluster, 'holder-1');
    const leave = new AbortController();
    const calls = times(50, (index) => {
      const init = {
        signal: AbortSignal.any([leave.signal]),
        headers: { 'x-request-id': `gone-${index}` },
      };
      return assert.rejects(cluster.post('/enter', input, init));
    });
    await gaugeReaches('queued_requests', 50);
    await gaugeReaches('ongoing_requests', 1);
    leave.abort();
    await Promise.all(calls);
    await gaugeReaches('queued_requests', 0);
    await release();
    assert.deepEqual(await enteredWith(cluster, 'gone-'), []);
  });

  it('counts the wait against the deadline, and never runs what expired', async () => {
    const { input, release } = await occupy(cluster, 'holder-2');
    const headers = { 'x-request-id': 'expired', 'x-request-timeout-ms': '100' };
    await expectError(cluster.post('/enter', input, { headers }), 504, 'timeout');
    await release();
    assert.deepEqual(await enteredWith(cluster, 'expired'), []);
  });

  it('holds the slot of a call that timed out until its work really ends', async () => {
    const gate = new Gate();
    const init = { headers: { 'x-request-timeout-ms': '300' } };
    for (let attempt = 0; attempt < 2; attempt++) {
      await expectError(cluster.post('/enter', { gate: gate.path }, init), 504, 'timeout');
    }
    gate.open();
    assert.equal((await cluster.call('/ledger')).mostInside, 1);
  });
});

onBothTransports('two proxies, a cap of 1 and queues of 5', (transport) => {
  const cluster = useCluster({
    transport,
    app,
    env: { QUEUE_LIMIT: '5' },
    args: ['--workers', '2'],
  });
  before('both proxies are up', () =>
    eventually(async () => (await cluster.status()).proxies.length === 2),
  );

  // A connection each, which the two workers take in turn.
  const enter = (input) =>
    rawRequest(
      `${cluster.url}/enter`,
      { method: 'POST', headers: { 'content-type': 'application/json' } },
      JSON.stringify(input),
    );

  it('refuses the overflow at once, and serves both queues one call at a time', async () => {
    const { input, release } = await occupy(cluster, 'holder');
    const refused: any[] = [];
    const calls = times(40, async () => {
      const response = await enter(input);
      if (response.statusCode === 503) refused.push(response);
      return response.statusCode;
    });

    // The replica is still held, so these did not wait for it.
    await eventually(async () => {
      const queued = (await cluster.metrics()).value('troupe_deployment_queued_requests')!;
      assert.equal(refused.length + queued, 40);
    });
    const accepted = 40 - refused.length;
    assert.ok(accepted >= 10 && accepted <= 12, `${accepted} calls were queued`);
    assert.match(refused[0].headers['retry-after'], /^\d+$/);
    assert.equal(JSON.parse(await text(refused[0])).error.code, 'overloaded');

    await release();
    assert.equal((await Promise.all(calls)).filter((status) => status === 204).length, accepted);
    assert.equal((await cluster.call('/ledger')).mostInside, 1);
  });

  it('starves neither proxy while the other keeps the replica busy', async () => {
    const gate = new Gate();
    gate.open();
    const input = { gate: gate.path };
    // Kept-alive connections stay with their worker. The load ends only once each of the newcomers,
    // which land on both workers, has been served.
    let busy = true;
    const load = times(3, async () => {
      while (busy) await cluster.call('/enter', input);
    });
    try {
      for (let newcomer = 0; newcomer < 10; newcomer++) {
        assert.equal((await enter(input)).statusCode, 204);
      }
    } finally {
      busy = false;
      await Promise.all(load);
    }
    assert.equal((await cluster.call('/ledger')).mostInside, 1);
  });
});
