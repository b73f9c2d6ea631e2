import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type Cluster,
  emptyCluster,
  eventually,
  expectError,
  Gate,
  isAlive,
  onBothTransports,
  succeed,
  type TroupeProcess,
} from '../support/index.js';
import { JobProbe, NODE_TIMEOUT_MS } from './job-probe.js';
import { countLogged, epochOf, kill, whileFrozen } from './observe.js';

const env = { TROUPE_NODE_TIMEOUT_MS: `${NODE_TIMEOUT_MS}` };

onBothTransports('jobs in a crash', function (transport) {
  this.timeout(120_000);
  let cluster: Cluster;
  let probe: JobProbe;
  let agent: TroupeProcess;

  before(async () => {
    cluster = await emptyCluster({ transport, env });
    if (transport === 'embedded') await cluster.start();
    else {
      await Promise.all([cluster.controller(), cluster.proxy()]);
      agent = await cluster.agent('a');
    }
    probe = new JobProbe(cluster);
    await probe.deploy({ shape: 'both' });
  });
  after(() => cluster.close());

  it('outlive their replicas', () => probe.survives(2, (pids) => Promise.all(pids.map(kill))));

  it('outlive the whole cluster', () =>
    probe.survives(2, async (pids) => {
      const servers = transport === 'nats' ? [cluster.nats, cluster.redis] : [];
      await Promise.all([...cluster.processes, ...servers].map((each) => each.stop('SIGKILL')));
      await eventually(() => !pids.some(isAlive));
      await Promise.all(servers.map((server) => server.start()));
      for (const process of cluster.processes) process.launch();
    }));

  it('run once, with no retry used, when the answer to their claim is lost', async () => {
    const gate = new Gate();
    const job = await cluster.call('/lose', gate.path);
    await probe.reaches(job, 'running');
    assert.deepEqual(probe.events('began', job), []);
    gate.open();
    assert.equal((await probe.result('lossy', job)).attempt, 1);
  });

  it("keep a later attempt's result from one that has timed out", async () => {
    const gate = new Gate();
    const job = await probe.submit('brief', { gate: gate.path, deaf: true, onlyFirst: true });
    const finished = await probe.reaches(job, 'succeeded');
    gate.open();
    assert.equal((await probe.seen('returned', job, 2)).attempt, 1);
    await probe.reaches(await probe.submit('work'), 'succeeded');
    assert.deepEqual(await probe.read(job), finished);
    assert.equal((await probe.result('brief', job)).attempt, 2);
  });

  it("keep a later attempt's result from a frozen replica that wakes", async () => {
    const gate = new Gate();
    await cluster.command(['scale', 'Front', '2']);
    // It blocks, so that its replica cannot time it out before it is frozen.
    const order = { gate: gate.path, blocks: true, onlyFirst: true };
    const job = await probe.submit('brief', order, { delayMs: 200 });
    const { pid } = await probe.seen('began', job);
    const finished = await whileFrozen([pid], async () => {
      gate.open();
      return probe.reaches(job, 'succeeded');
    });
    assert.equal((await probe.seen('returned', job, 2)).pid, pid);
    // A replica stores what it has before it exits.
    await cluster.command(['scale', 'Front', '0']);
    await eventually(() => !isAlive(pid));
    await cluster.command(['scale', 'Front', '1']);
    assert.deepEqual(await probe.read(job), finished);
    assert.equal((await eventually(() => probe.result('brief', job))).attempt, 2);
  });

  // The rest need processes and servers that the embedded cluster does not have.
  if (transport === 'embedded') return;

  it('outlive their agent', () =>
    probe.survives(2, async (pids) => {
      await agent.restart('SIGKILL');
      await eventually(() => !pids.some(isAlive));
    }));

  it('go on with no controller, and run nothing twice for a new leader', async () => {
    const controller = cluster.main;
    const epoch = epochOf(controller);
    await probe.survives(1, async () => {
      await controller.stop('SIGKILL');
      const job = await probe.submit('once');
      await probe.seen('returned', job);
      controller.launch();
      await eventually(() => epochOf(controller) > epoch);
      // That nothing happens can only be seen by waiting: until it would free a stranger's jobs.
      await sleep(NODE_TIMEOUT_MS + 5000);
    });
  });

  it('outlive a restart of Redis, and one that ends meanwhile is not run again', async () => {
    const gate = new Gate();
    const job = await probe.submit('once', { gate: gate.path });
    await probe.seen('began', job);
    await probe.survives(1, async () => {
      const returns = () => countLogged([agent], /^Redis at .* is back/);
      const before = returns();
      await cluster.redis.stop('SIGKILL');
      const { status } = await cluster.post('/work', {});
      assert.ok(status === 502 || status === 503, `${status}`);
      gate.open();
      await probe.seen('returned', job);
      await cluster.redis.start();
      await eventually(() => returns() === before + 3, { what: 'the agent and both replicas' });
    });
    assert.equal((await probe.result('once', job)).attempt, 1);
  });

  it('are refused by a full Redis, which still finishes and removes them', async () => {
    const limit = (bytes: string) =>
      succeed('redis-cli', ['-p', `${cluster.redis.port}`, 'config', 'set', 'maxmemory', bytes]);
    const gate = new Gate();
    const order = { gate: gate.path };
    const held = [await probe.submit('work', order), await probe.submit('work', order)];
    const fleeting = await probe.submit('fleeting', order);
    const { pid } = await probe.seen('began', fleeting);
    await limit('1');
    assert.match((await expectError(cluster.post('/work', {}), 503)).message, /full/);
    await kill(pid);
    gate.open();
    for (const job of held) await probe.reaches(job, 'succeeded');
    await eventually(async () => (await probe.stored('fleeting')) === 0);
    assert.equal(probe.events('returned', fleeting).length, 1);
    await limit('0');
    await probe.result('work', await probe.submit('work'));
  });

  it('are not taken by a replica whose node is lost, until it is back', async () => {
    const gate = new Gate();
    const order = { gate: gate.path };
    const [job, reminder] = [
      await probe.submit('work', order),
      await probe.actor('z', 'add', order),
    ];
    const { pid } = await probe.seen('began', job);
    await probe.seen('began', reminder);
    await whileFrozen([agent.pid], async () => {
      for (const each of [job, reminder]) await probe.seen('aborted', each);
      // Longer than a poll, after which a replica that took jobs would have this one again.
      await sleep(2500);
      const { status, attempts, error } = await probe.read(job);
      assert.deepEqual([status, attempts, error?.code], ['queued', 1, 'replica_lost']);
      assert.ok(isAlive(pid));
    });
    gate.open();
    for (const each of [job, reminder]) {
      assert.equal((await probe.reaches(each, 'succeeded')).attempts, 2);
    }
    assert.deepEqual(await eventually(() => probe.actor('z', 'ids')), [reminder.id]);
  });
});
