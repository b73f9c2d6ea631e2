import assert from 'node:assert/strict';
import type { Job } from '@troupe/protocol/jobs/job';
import {
  eventually,
  expectError,
  fixture,
  Gate,
  onBothTransports,
  useCluster,
} from '../support/index.js';

onBothTransports('jobs', (transport) => {
  const cluster = useCluster({ transport, app: fixture('jobs.mjs') });

  const submit = (field: string, input?: unknown, headers = {}): Promise<Job> =>
    cluster.call(`/${field}`, input, { headers });
  const submitInside = (field: string, input: unknown, options?: object): Promise<Job> =>
    cluster.call('/submit', { field, input, options });
  const read = (id: string): Promise<Job> => cluster.call('/jobOf', id);
  const resultInside = async (id: string) => (await cluster.call('/resultOf', id)).result;
  const result = (field: string, { id }: Job, prefer = 'wait=30') =>
    cluster.fetch(`/${field}/${id}/result`, { headers: { prefer } });
  const reaches = (id: string, status: string) =>
    eventually(async () => {
      const job = await read(id);
      return job.status === status && job;
    });
  const logged = (message: string, id: string) =>
    cluster.logs.filter((log) => log.message === message && log.job === id);
  const began = (id: string) => eventually(() => logged('attempt', id).length > 0);

  describe('over HTTP', () => {
    it('answers 202, shows progress, and gives the result as an api would', async () => {
      const gate = new Gate();
      const headers = { 'x-request-id': 'order-7', 'x-user': 'bo' };
      const order = { say: 'hi', gate: gate.path, progress: { percent: 50 } };
      const response = await cluster.post('/work', order, { headers });
      const job = (await response.json()) as Job;
      assert.deepEqual(
        [response.status, response.headers.get('location')],
        [202, `/work/${job.id}`],
      );
      const { id, createdAt } = job;
      assert.deepEqual(job, { id, status: 'queued', attempts: 0, createdAt, dueAt: createdAt });

      const running = { ...job, status: 'running', attempts: 1, progress: { percent: 50 } };
      await eventually(async () =>
        assert.deepEqual(await (await cluster.fetch(`/work/${id}`)).json(), running),
      );
      for (const prefer of ['', 'respond-async, wait=0.05']) {
        const early = await result('work', job, prefer);
        assert.deepEqual([early.status, await early.json()], [202, running]);
      }
      const waiting = result('work', job);
      gate.open();
      const inherited = { requestId: 'order-7', locals: { user: 'bo' }, headers: [] };
      assert.deepEqual(await (await waiting).json(), { say: 'hi', attempt: 1, ...inherited });
      assert.ok(Date.parse((await reaches(id, 'succeeded')).finishedAt!) >= Date.parse(createdAt));
    });

    it('puts every route behind middleware, and knows only its own ids', async () => {
      const job = await submit('count', { n: 2 });
      const headers = { 'x-user': 'nobody' };
      const at = `/count/${job.id}`;
      for (const [method, path] of [
        ['POST', '/count'],
        ['GET', at],
        ['GET', `${at}/result`],
        ['DELETE', at],
      ]) {
        await expectError(cluster.fetch(path!, { method, headers }), 401);
      }
      assert.equal(await (await result('count', job)).json(), 3);
      for (const path of [
        `/work/${job.id}`,
        `/count/${'0'.repeat(44)}`,
        '/count/%00*',
        `${at}/more`,
      ]) {
        await expectError(cluster.fetch(path), 404);
      }
      await expectError(cluster.post('/hidden'), 404);
      await expectError(cluster.fetch('/count'), 405);
      await expectError(cluster.fetch(`${at}/result`, { method: 'DELETE' }), 405);
    });

    it('stores nothing for input that is invalid or too large', async () => {
      const counts = async () => (await cluster.admin('/api/jobs')).json();
      const before = await counts();
      await expectError(cluster.post('/count', { n: 'two' }), 400, 'invalid_input');
      const body = Buffer.alloc(17 * 2 ** 20);
      await expectError(cluster.fetch('/work', { method: 'POST', body }), 413);
      assert.deepEqual(await counts(), before);
    });

    it('gives the same job for an idempotency key, and 422 with another input', async () => {
      const key = { 'idempotency-key': 'a key/with * in it' };
      const twins = await Promise.all([
        submit('work', { say: 1, x: 2 }, key),
        submit('work', { x: 2, say: 1 }, key),
      ]);
      assert.equal(twins[0].id, twins[1].id);
      await reaches(twins[0].id, 'succeeded');
      assert.equal((await submit('work', { say: 1, x: 2 }, key)).status, 'succeeded');
      await expectError(cluster.post('/work', { say: '1', x: 2 }, { headers: key }), 422);

      const upload = async (text: string) => {
        const body = new FormData();
        body.set('file', new File([text], 'a.txt'));
        return cluster.fetch('/upload', { method: 'POST', body, headers: key });
      };
      const first = (await (await upload('one')).json()) as Job;
      assert.equal(await (await result('upload', first)).text(), 'one');
      assert.equal(((await (await upload('one')).json()) as Job).id, first.id);
      await expectError(upload('two'), 422);
    });

    it("cancels a job, and aborts its attempt's signal", async () => {
      const job = await submit('work', { gate: new Gate().path });
      await began(job.id);
      const answer = await cluster.fetch(`/work/${job.id}`, { method: 'DELETE' });
      assert.deepEqual([answer.status, ((await answer.json()) as Job).status], [200, 'cancelled']);
      await eventually(() => logged('aborted', job.id).length === 1);
      await expectError(result('work', job), 409, 'cancelled');
      assert.equal((await read(job.id)).attempts, 1);
    });

    it('answers requests while every place for jobs and for waits is taken', async () => {
      const gate = new Gate();
      const backlog = await Promise.all(
        Array.from({ length: 40 }, () => submit('work', { gate: gate.path })),
      );
      const waits = backlog.map((job) => result('work', job));
      assert.equal((await Promise.race(waits)).status, 202);
      await eventually(async () => {
        const metrics = await cluster.metrics();
        const count = (status: string) =>
          metrics.value('troupe_jobs', { method: 'work', deployment: 'Front', status });
        assert.deepEqual([count('running'), count('queued')], [4, 36]);
      });
      assert.equal((await (await result('count', await submit('count'), '')).status) < 300, true);
      gate.open();
      await Promise.all(waits);
      for (const { id } of backlog) assert.equal((await reaches(id, 'succeeded')).attempts, 1);
    });
  });

  describe('that fail', () => {
    it('are tried again, and only operators see the cause, with no secret in it', async () => {
      assert.equal((await resultInside((await submit('work', { failures: 2 })).id)).attempt, 3);
      const job = await submit('work', { failures: 9 });
      await expectError(result('work', job), 500, 'internal');
      const { attempts, error } = await read(job.id);
      assert.equal(attempts, 3);
      assert.doesNotMatch(error!.message, /broke/);
      const details = (await (await cluster.admin(`/api/jobs/${job.id}`)).json()) as Job;
      assert.equal(details.error!.message, 'Front.work failed: broke [redacted]');
      await eventually(async () => {
        const labels = { deployment: 'Front', method: 'work', status: 'failed' };
        assert.equal((await cluster.metrics()).value('troupe_jobs_finished_total', labels), 1);
      });
    });

    it('end at once on a 4xx, which reaches the client whole', async () => {
      const job = await submit('work', { refuse: 402 });
      await expectError(result('work', job), 402, 'no');
      const { attempts, error } = await read(job.id);
      assert.deepEqual(
        [attempts, error],
        [1, { status: 402, code: 'no', message: 'No.', details: { n: 1 } }],
      );
      await expectError(result('work', await submit('work', { bytes: 17 * 2 ** 20 })), 413);
    });

    it('time out, abort their signal, and are removed after keepMs', async () => {
      const key = { 'idempotency-key': 'brief' };
      const job = await submit('brief', { gate: new Gate().path }, key);
      await expectError(result('brief', job), 504, 'timeout');
      await eventually(() => logged('aborted', job.id).length === 2);
      await eventually(async () => {
        const { fields } = (await (await cluster.admin('/api/jobs')).json()) as any;
        assert.equal(fields.find(({ method }) => method === 'brief').failed, 0);
      });
      await expectError(cluster.fetch(`/brief/${job.id}`), 404);
      assert.notEqual((await submit('brief', {}, key)).id, job.id);
    });

    it('by killing their replica end as failed, and the job beside them succeeds', async () => {
      const gate = new Gate();
      const bystander = await submit('work', { gate: gate.path });
      await began(bystander.id);
      const poison = await submit('work', { crash: true });
      // Its second attempt may die before it has logged.
      const isOnLastAttempt = () => logged('attempt', bystander.id).at(-1)!.attempt === 3;
      await eventually(isOnLastAttempt, { timeoutMs: 50_000 });
      gate.open();
      const { attempts, error } = await reaches(poison.id, 'failed');
      assert.deepEqual([attempts, error!.code], [3, 'replica_lost']);
      await reaches(bystander.id, 'succeeded');
      await cluster.settled('Front', 1);
    }).timeout(120_000);
  });

  describe('inside the application', () => {
    it('keep the types of their values, and are validated when they run', async () => {
      assert.equal(
        await resultInside((await submitInside('hidden', 1)).id),
        '1970-01-01T00:00:00.000Z',
      );
      assert.equal(await resultInside((await submitInside('count', {})).id), 2);
      const invalid = await reaches((await submitInside('count', { n: 'two' })).id, 'failed');
      assert.deepEqual([invalid.attempts, invalid.error!.code], [1, 'invalid_input']);
    });

    it('wait for their time, up to maxQueued', async () => {
      const soon = await submitInside('work', {}, { delayMs: 300 });
      assert.equal(Date.parse(soon.dueAt) - Date.parse(soon.createdAt), 300);
      assert.ok((await reaches(soon.id, 'succeeded')).finishedAt! >= soon.dueAt);
      const at = '2099-01-01T00:00:00.000Z';
      for (const _ of [1, 2]) assert.equal((await submitInside('brief', {}, { at })).dueAt, at);
      await expectError(cluster.post('/brief', {}), 503, 'overloaded');
      for (const options of [{ at: 'soon' }, { delayMs: '5' }, { delay: 5 }, { at, delayMs: 1 }]) {
        await expectError(cluster.post('/submit', { field: 'work', options }), 500);
      }
    });

    it('fill the batches that they call', async () => {
      const at = Date.now() + 1500;
      const all = await Promise.all(
        Array.from({ length: 16 }, () => submitInside('batched', 1, { at })),
      );
      // On a slow machine, some may have been submitted after their time.
      const onTime = all.filter(({ dueAt }) => Date.parse(dueAt) === at);
      const sizes = await Promise.all(onTime.map(({ id }) => resultInside(id)));
      assert.equal(Math.max(0, ...sizes) >= Math.min(8, onTime.length), true, `${sizes}`);
    });

    it('are submitted to a deployment with no replica, and wake it', async () => {
      await eventually(async () => (await cluster.replicas('Idle')).length === 0);
      const { id } = await cluster.call('/toIdle', { say: 'up' });
      const { say, locals } = await resultInside(id);
      assert.deepEqual([say, locals], ['up', { user: 'ada' }]);
    });
  });

  describe('on an actor', () => {
    const post = (key: string, method: string, ...args: unknown[]) =>
      cluster.post('/cart', { key, method, args });
    const call = (key: string, method: string, ...args: unknown[]) =>
      cluster.call('/cart', { key, method, args });

    it('change its state once, though attempts throw, and may schedule themselves again', async () => {
      await call('a', 'remind', { order: { say: 'tick', failures: 1, again: 2 } });
      await eventually(async () =>
        assert.deepEqual(await call('a', 'entries'), ['tick', 'tick', 'tick']),
      );
      await eventually(async () => {
        const { fields } = (await (await cluster.admin('/api/jobs')).json()) as any;
        const { succeeded, queued, scheduled, running } = fields.find(
          ({ method }) => method === 'note',
        );
        assert.deepEqual([succeeded, queued + scheduled + running], [3, 0]);
      });
    });

    it('are neither submitted nor cancelled by a call that throws', async () => {
      const kept = await call('b', 'remind', { order: {}, delayMs: 3_600_000 });
      const { error } = (await (
        await post('b', 'remind', { order: {}, thenThrow: true })
      ).json()) as any;
      await expectError(cluster.post('/jobOf', error.message), 404);
      assert.equal((await read(kept)).status, 'queued');
      await call('b', 'remind', { order: {} });
      assert.equal((await read(kept)).status, 'cancelled');
    });

    it('do not run if the call ahead of them cancels them', async () => {
      const gate = new Gate();
      const first = await call('c', 'remind', { order: { say: 'first' }, delayMs: 1000 });
      const second = call('c', 'remind', { order: { say: 'second' }, gate: gate.path });
      await eventually(async () => (await read(first)).status !== 'queued');
      const wasBehind =
        logged('attempt', first).length === 0 && (await read(first)).status === 'running';
      gate.open();
      await reaches(await second, 'succeeded');
      const ran = (await read(first)).status === 'succeeded';
      assert.ok(wasBehind || ran);
      assert.deepEqual(await call('c', 'entries'), ran ? ['first', 'second'] : ['second']);
      assert.equal(logged('attempt', first).length, ran ? 1 : 0);
    });

    it("run one at a time for a key, in order, and hold up no other key's", async () => {
      const gate = new Gate();
      const hot: Job[] = [];
      for (let say = 0; say < 40; say++)
        hot.push(await call('hot', 'note', { say, gate: gate.path }));
      assert.equal((await resultInside((await call('cold', 'note', {})).id)).key, 'cold');
      assert.equal((await read(hot[1]!.id)).status, 'queued');
      gate.open();
      await reaches(hot.at(-1)!.id, 'succeeded');
      assert.deepEqual(await call('hot', 'entries'), [...hot.keys()]);
    });

    it('need a key, and cannot be awaited by their own actor', async () => {
      await expectError(post('', 'note', {}), 400);
      await expectError(post('d', 'remind', { order: {}, thenWait: true }), 508, 'actor_reentry');
    });
  });
});
