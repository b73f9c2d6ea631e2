import assert from 'node:assert/strict';
import {
  eventually,
  expectError,
  fixture,
  Gate,
  isAlive,
  onBothTransports,
  PYTHON,
  residentBytes,
  useCluster,
} from '../support/index.js';
import { GrpcClient } from './grpc-client.js';
import { pythonCalls } from './python-calls.js';

const MIB = 2 ** 20;

onBothTransports('a Python class', (transport) => {
  const cluster = useCluster({
    transport,
    app: fixture('python/app.mjs'),
    env: { TROUPE_PYTHON: PYTHON },
    args: ['--resources', 'gpu=1'],
    grpc: true,
  });
  const { run, start, hold, logOf } = pythonCalls(cluster);
  const logged = (text: string) =>
    eventually(() => cluster.logs.find(({ message }) => message.includes(text)), { what: text });
  const noted = (text: string, count = 1) =>
    eventually(async () => (await run('read_notes')).filter((n) => n === text).length === count);
  const metric = async (name: string, deployment: string) =>
    (await cluster.metrics()).value(`troupe_${name}`, { deployment })!;

  it('answers, and knows its request, its deadline and its GPU', async () => {
    assert.deepEqual(await run('echo', { a: [1, 2.5, null] }), { a: [1, 2.5, null] });
    const { id, response } = start(['about'], { 'x-request-timeout-ms': '50000' });
    const about = await (await response).json();
    assert.deepEqual([about.id, about.key, about.gpus], [id, null, '0']);
    assert.ok(about.left > 0 && about.left <= 50, `${about.left} s were left`);
    await logged(`Using Python at ${PYTHON}`);
  });

  it('logs what it prints, with the request id', async () => {
    const { id } = start(['talk']);
    await eventually(() =>
      assert.deepEqual(
        logOf(id).map(({ level, message }) => `${level} ${message}`),
        ['info printed é', 'warn complained', 'info logged 1', 'info unended'],
      ),
    );
  });

  it('passes a ServeError on, and keeps any other exception for the log', async () => {
    const refusal = await expectError(start(['refuse', { least: 3 }]).response, 422, 'short');
    assert.deepEqual([refusal.message, refusal.details], ['Too short.', { least: 3 }]);
    assert.equal((await expectError(start(['refuse']).response, 422)).details, undefined);

    const { id, response } = start(['fail']);
    assert.doesNotMatch((await expectError(response, 500)).message, /private/);
    const { stack } = await eventually(() => logOf(id)[0]);
    assert.match(stack!, /model\.py", line \d+, in fail.*ValueError: a private cause/s);
    assert.doesNotMatch(stack!, /_worker/);
  });

  it('outlives sys.exit(), an unknown method and a pool of processes', async () => {
    const { pid } = await run('about');
    for (const method of ['leave', 'absent']) await expectError(start([method]).response, 500);
    assert.deepEqual(await run('use_pool'), [1, 2]);
    assert.equal((await run('about')).pid, pid);
  });

  it('runs async calls side by side, and beside a def', async () => {
    const [gate, asyncGate] = [new Gate(), new Gate()];
    const blocking = await hold('hold', gate.path);
    const waiting = [
      await hold('hold_async', asyncGate.path),
      await hold('hold_async', asyncGate.path),
    ];
    asyncGate.open();
    for (const { id, response } of waiting) assert.equal(await (await response).text(), id);
    gate.open();
    assert.equal(await (await blocking.response).text(), 'released');
    const { id, response } = start(['decorated']);
    assert.equal(await (await response).text(), id);
  });

  for (const method of ['hold', 'freeze']) {
    it(`never runs what was cancelled while it waited behind ${method}()`, async () => {
      const gate = new Gate();
      const blocking = await hold(method, gate.path);
      const headers = { 'x-request-timeout-ms': '300' };
      await Promise.all([
        expectError(start(['note', `unwanted ${'x'.repeat(MIB)}`], headers).response, 504),
        expectError(start(['note', 'unwanted'], headers).response, 504),
        expectError(cluster.post('/notes', 'unwanted in a batch', { headers }), 504),
      ]);
      // The cancellations reached the replica before this call, which needs no Python, did.
      await expectError(cluster.post('/double', 'no tensor'), 400);
      gate.open();
      await blocking.response;
      const notes: string[] = await run('note', 'wanted');
      assert.deepEqual(notes.filter((note) => note.startsWith('unwanted')).length, 0);
    });
  }

  it('tells a running call that it is cancelled', async () => {
    (await hold('until_cancelled')).leave();
    await noted('saw cancelled');
    (await hold('hold_async', new Gate().path)).leave();
    await noted('interrupted');
  });

  it('streams from a generator, and closes one that is left', async () => {
    assert.equal(await run('count', 3), '0 1 2 ');
    await noted('closed', 1);
    const calls = [
      ['count', 1e9],
      ['count_async', 1e9],
      ['count_async', 1],
    ];
    for (const [index, call] of calls.entries()) {
      const { response, leave } = start(call);
      const { value } = await (await response).body!.getReader().read();
      assert.match(Buffer.from(value!).toString(), /^0 /);
      leave();
      await noted('closed', index + 2);
    }
    await assert.rejects((await start(['count', 2, true]).response).text());
  });

  it('takes whole batches, and jobs', async () => {
    const texts = ['a', 'b', 'c', 'd'];
    const answers = await Promise.all(texts.map((text) => cluster.call('/sizes', text)));
    assert.deepEqual(
      answers,
      texts.map((text) => [text, 4]),
    );
    const { id } = await cluster.call('/later', ['echo', 7]);
    const result = await cluster.fetch(`/later/${id}/result`, { headers: { prefer: 'wait=30' } });
    assert.equal(await result.json(), 7);
  });

  it('takes tensors from gRPC and Open Inference', async () => {
    const client = new GrpcClient(cluster.grpcAddress);
    const ndarray = { dtype: 'DTYPE_FLOAT', shape: [1, 2], float_values: [1, 2.5] };
    const reply = await client.call('double', { ndarray }).finally(() => client.close());
    assert.deepEqual(
      [reply.ndarray.shape, reply.ndarray.float_values],
      [
        [1, 2],
        [2, 5],
      ],
    );
    const inputs = [{ name: 'x', datatype: 'FP32', shape: [2, 1], data: [1, 2.5] }];
    const { outputs } = await cluster.call('/v2/models/twice/infer', { inputs });
    assert.deepEqual(
      [outputs[0].shape, outputs[0].data],
      [
        [2, 1],
        [2, 5],
      ],
    );
  });

  it("frees an evicted model, and counts Python's memory and CPU", async () => {
    const { pid, name, key } = await cluster.call('/tenant', 'large');
    assert.deepEqual([name, key], ['large', 'large']);
    const loaded = residentBytes(pid);
    assert.ok(loaded > 200 * MIB);
    await eventually(
      async () => (await metric('replica_resident_memory_bytes', 'Tenant')) > loaded,
    );
    assert.equal((await cluster.call('/tenant', 'small')).pid, pid);
    assert.ok(residentBytes(pid) < loaded - 150 * MIB);
    await logged('teardown of large');

    const before = await metric('replica_cpu_seconds_total', 'Front');
    await run('burn', 1);
    await eventually(
      async () => (await metric('replica_cpu_seconds_total', 'Front')) > before + 0.9,
    );
  });

  it('fails only the key whose load failed, and frees what that load made', async () => {
    await expectError(cluster.post('/tenant', 'unknown'), 404);
    await expectError(cluster.post('/tenant', 'broken'), 500);
    await logged('teardown of broken');
    assert.equal((await cluster.call('/tenant', 'sound')).name, 'sound');
  });

  it("ends an actor's object with the actor, whose state stays", async () => {
    assert.equal((await cluster.call('/tally', 'ada')).total, 2);
    await logged('teardown of ada');
    const { total, key } = await cluster.call('/tally', 'ada');
    assert.deepEqual([total, key], [4, 'ada']);
  });

  it('finishes its call, tears down and leaves no process when it is stopped', async () => {
    const pids: number[] = await run('start_children');
    const gate = new Gate();
    const { response } = await hold('hold', gate.path);
    for (const signal of ['SIGINT', 'SIGTERM']) process.kill(pids[0]!, signal);
    const scaling = cluster.command(['scale', 'Front', '0']);
    await eventually(async () => (await cluster.replicas('Front')).length === 0);
    gate.open();
    assert.equal(await (await response).text(), 'released');
    await scaling;
    await logged('teardown of model');
    await eventually(() => assert.deepEqual(pids.filter(isAlive), []));
  });
});
