import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import {
  eventually,
  expectError,
  fixture,
  onBothTransports,
  startCluster,
  TemporaryFolder,
  useCluster,
} from '../support/index.js';

const withId = (id: string) => ({ headers: { 'x-request-id': id } });
const statusesOf = async (responses: Promise<Response>[]) =>
  (await Promise.all(responses)).map(({ status }) => status);

onBothTransports('batching', (transport) => {
  const cluster = useCluster({ transport, app: fixture('batching.ts') });
  const logged = (message: string) => cluster.logs.filter((line) => line.message === message);

  it('gives one invalid input among eight a 400, and the seven others their answers', async () => {
    const invalid = expectError(cluster.post('/scale', ['one']), 400, 'invalid_input');
    const answers = [1, 2, 3, 4, 5, 6, 7].map((input) => cluster.call('/scale', input));
    assert.deepEqual(await Promise.all(answers), [10, 20, 30, 40, 50, 60, 70]);
    await invalid;
  });

  for (const [mode, cause] of [
    ['few', 'It returned an array of 1'],
    ['many', 'It returned an array of 3'],
    ['none', 'It returned undefined'],
    ['throw', 'the dummy secret'],
  ]) {
    it(`fails a batch with "${cause}", logs it for each request, and runs the next`, async () => {
      const ids = [`${mode}-a`, `${mode}-b`];
      const errors = await Promise.all(
        ids.map((id) => expectError(cluster.post('/misbehave', mode, withId(id)), 500, 'internal')),
      );
      assert.deepEqual(
        errors.map(({ requestId }) => requestId),
        ids,
      );
      assert.ok(!JSON.stringify(errors).includes(cause));
      await eventually(() => {
        for (const id of ids) {
          const lines = cluster.logs.filter((line) => line.requestId === id);
          assert.equal(lines.filter((line) => JSON.stringify(line).includes(cause)).length, 1);
        }
        const together = logged('A batch of 2 requests failed').at(-1);
        assert.deepEqual((together.requestIds as string[]).toSorted(), ids);
      });
      const next = [cluster.call('/misbehave', 'well'), cluster.call('/misbehave', 'well')];
      assert.deepEqual(await Promise.all(next), ['well', 'well']);
    });
  }

  it('fails only a discarded request, and counts it and its batch', async () => {
    const discarded = expectError(cluster.post('/positive', -1), 422);
    const answers = [1, 2, 3].map((input) => cluster.call('/positive', input));
    assert.deepEqual(await Promise.all(answers), [1, 2, 3]);
    assert.equal((await discarded).message, 'negative');
    await eventually(async () => {
      const metrics = await cluster.metrics();
      const labels = { application: 'default', deployment: 'Batches', method: 'positive' };
      for (const [name, value] of Object.entries({
        deployment_requests_total: 4,
        deployment_errors_total: 1,
        batch_size_count: 1,
        batch_size_sum: 4,
        batch_wait_seconds_count: 4,
      })) {
        assert.equal(metrics.value(`troupe_${name}`, labels), value, name);
      }
    });
  });

  it('fails only the culprit under isolateFailures', async () => {
    const responses = [1, 13, 3, 4].map((input) => cluster.post('/isolated', input));
    assert.deepEqual(await statusesOf(responses), [200, 500, 200, 200]);
    await eventually(() => {
      const [line] = logged('A batch of 4 requests failed, and runs again in halves');
      assert.match(JSON.stringify(line), /unlucky/);
    });
  });

  it('answers the rest of a running batch when half of it is aborted', async () => {
    const leaving = new AbortController();
    const aborted = [1, 2].map((input) =>
      assert.rejects(cluster.post('/outlast', input, { signal: leaving.signal })),
    );
    const answers = [3, 4].map((input) => cluster.call('/outlast', input));
    await eventually(() => logged('outlast started').length === 1);
    leaving.abort();
    assert.deepEqual(await Promise.all(answers), [6, 8]);
    await Promise.all(aborted);
  });

  it('leaves a request that expired in the queue out of the next batch', async () => {
    const impatient = { headers: { 'x-request-timeout-ms': '100' } };
    await expectError(cluster.post('/pair', 'expired', impatient), 504, 'timeout');
    const [batch] = await Promise.all([cluster.call('/pair', 'a'), cluster.call('/pair', 'b')]);
    assert.deepEqual(batch.toSorted(), ['a', 'b']);
  });

  it('fails only the request whose sizeOf throws', async () => {
    const responses = [{ rows: [1] }, {}, { rows: [1] }].map((each) => cluster.post('/rows', each));
    assert.deepEqual(await statusesOf(responses), [200, 500, 200]);
  });

  it('sizes batches by rows, in order, and gives 413 to an input over maxSize', async () => {
    const batches = await cluster.call('/rowsInOrder', [20, 20, 50, 12]);
    assert.deepEqual(batches, [[20], [20, 12], 413, [20, 12]]);
    const error = await expectError(cluster.post('/rows', { rows: Array(50) }), 413, 'too_large');
    assert.match(error.message, /size of 50.*at most 32/);
  });

  it('fills a batch from handles, each request with its own id', async () => {
    const ids = ['a', 'b', 'c', 'd', 'e', 'f'];
    assert.deepEqual(
      await Promise.all(ids.map((id) => cluster.call('/identify', {}, withId(id)))),
      ids.map((requestId) => ({ requestId, size: 6 })),
    );
  });

  it('runs a lone request alone, and fills the next batch while the event loop is blocked', async () => {
    const folder = new TemporaryFolder();
    const lone = cluster.call('/blocking', { blockUntilFile: folder.path('go') });
    await eventually(() => existsSync(folder.path('go.blocked')));
    const later = [];
    // More than a batch holds, since the last ones may still be on their way when it is released.
    for (let sent = 2; sent <= 13; sent++) {
      later.push(cluster.call('/blocking', {}));
      await eventually(() => logged('sent to the model').length === sent);
    }
    folder.write({ go: '' });
    assert.equal(await lone, 1);
    assert.deepEqual((await Promise.all(later)).slice(0, 8), Array(8).fill(8));
  });

  if (transport === 'nats') {
    it('fills one batch from two proxies', async () => {
      const second = await cluster.proxy();
      await eventually(async () => (await fetch(`${second.url}/-/healthz`)).ok);
      const [batch, response] = await Promise.all([
        cluster.call('/pair', 'first'),
        fetch(`${second.url}/pair`, { method: 'POST', body: 'second' }),
      ]);
      assert.deepEqual(batch.toSorted(), ['first', 'second']);
      assert.deepEqual(await response.json(), batch);
    });
  }
});

describe('a cap too small for a batch to fill', () => {
  it('is reported at start, and the deployment still serves', async () => {
    const cluster = await startCluster({ app: fixture('batching-small-cap.ts') });
    const warning = await eventually(
      () => cluster.logs.find(({ message }) => message.includes('maxOngoingRequests')) ?? false,
    );
    assert.equal(warning.level, 'warn');
    assert.match(warning.message, /\b4\b/);
    assert.match(warning.message, /\b16\b/);
    assert.equal(await cluster.call('/', {}), 1);
  });
});
