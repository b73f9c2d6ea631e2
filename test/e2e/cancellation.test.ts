import assert from 'node:assert/strict';
import { request } from 'node:http';
import fc from 'fast-check';
import {
  eventually,
  expectError,
  fixture,
  Gate,
  onEveryLane,
  useCluster,
} from '../support/index.js';

onEveryLane('cancellation', (transport) => {
  const cluster = useCluster({ transport, app: fixture('core/cancellation.ts') });
  const withId = (id, headers = {}) => ({ headers: { 'x-request-id': id, ...headers } });

  /** Waits for what the caller and the callee say: not started, running (false) or aborted (true). */
  const reaches = (id, expected) =>
    eventually(async () => {
      const ledgers = await cluster.call('/ledgers');
      assert.deepEqual(
        ledgers.map((ledger) => ledger[id]),
        expected,
      );
    });

  /** Starts a request, and returns the way to hang up. */
  function begin(path, id, input = {}) {
    const { headers } = withId(id, { 'content-type': 'application/json' });
    const outgoing = request(cluster.url + path, { method: 'POST', headers, agent: false });
    outgoing.on('error', () => {}).end(JSON.stringify(input));
    return () => outgoing.destroy();
  }

  it('aborts the signal all the way down when the client leaves', async () => {
    const hangUp = begin('/wait', 'left');
    await reaches('left', [false, false]);
    hangUp();
    await reaches('left', [true, true]);
  });

  it('aborts the signal all the way down at the deadline', async () => {
    const late = cluster.post('/wait', {}, withId('late', { 'x-request-timeout-ms': '1000' }));
    await expectError(late, 504, 'timeout');
    await reaches('late', [true, true]);
  });

  it('reaches every handler that started, of 500 calls aborted at random moments', async () => {
    const delays = fc.sample(fc.nat(60), { seed: 2, numRuns: 500 });
    let next = 0;
    const client = async () => {
      while (next < delays.length) {
        const index = next++;
        const hangUp = begin('/wait', `random-${index}`);
        await new Promise((resolve) => setTimeout(resolve, delays[index]));
        hangUp();
      }
    };
    await Promise.all(Array.from({ length: 20 }, client));

    // Far below the 60 s deadline, which would abort them too.
    const patience = { timeoutMs: 10_000 };
    await eventually(async () => {
      for (const ledger of await cluster.call('/ledgers')) {
        const started = Object.keys(ledger).filter((id) => id.startsWith('random-'));
        assert.ok(started.length > 0);
        assert.deepEqual(
          started.filter((id) => !ledger[id]),
          [],
        );
      }
      assert.equal((await cluster.metrics()).value('troupe_deployment_queued_requests'), 0);
    }, patience);
    await eventually(
      async () => (await cluster.metrics()).value('troupe_deployment_ongoing_requests') === 0,
    );
  });

  it('times a handle call out by $with({ timeoutMs })', async () => {
    assert.deepEqual(await cluster.call('/withTimeout', {}, withId('timed')), {
      status: 504,
      code: 'timeout',
    });
    await reaches('timed', [undefined, true]);
  });

  it('cancels a handle call by $with({ signal })', async () => {
    const gate = new Gate();
    const outcome = cluster.call('/withSignal', { gate: gate.path }, withId('signalled'));
    await reaches('signalled', [undefined, false]);
    gate.open();
    assert.equal(await outcome, 'rejected');
    await reaches('signalled', [undefined, true]);
  });

  it('lets a detached call outlive its request', async () => {
    const gate = new Gate();
    const hangUp = begin('/detached', 'detached', { gate: gate.path });
    await reaches('detached', [false, false]);
    hangUp();
    await reaches('detached', [true, false]);
    gate.open();
    const record = await eventually(
      () => cluster.logs.find(({ message }) => message === 'outlasted') ?? false,
    );
    assert.deepEqual([record.requestId, record.aborted], ['detached', false]);
  });
});
