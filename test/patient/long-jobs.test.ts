import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { JobProbe, NODE_TIMEOUT_MS } from '../faults/job-probe.js';
import { kill } from '../faults/observe.js';
import { eventually, Gate, isAlive, onBothTransports, useCluster } from '../support/index.js';

/** Past the health and node timeouts, and a look at every claim. Set it for a longer trial. */
const BLOCK_MS = Number(process.env.BLOCK_MS ?? 9000);

onBothTransports('jobs that take long', function (transport) {
  this.timeout(BLOCK_MS + 120_000);
  const cluster = useCluster({ transport, env: { TROUPE_NODE_TIMEOUT_MS: `${NODE_TIMEOUT_MS}` } });
  let probe: JobProbe;

  before(() => {
    probe = new JobProbe(cluster);
    const options = { healthCheckTimeoutMs: 2000, gracefulShutdownTimeoutMs: 300 };
    return probe.deploy({ shape: 'both', deployments: { Front: options, Tally: options } });
  });

  it('run once, though they block the event loop past every timeout but their own', async () => {
    const gate = new Gate();
    const order = { gate: gate.path, blocks: true };
    const jobs = [
      await probe.actor('a', 'add', order),
      await probe.submit('work', order, { delayMs: 200 }),
    ];
    const began = await Promise.all(jobs.map((job) => probe.seen('began', job)));
    await assert.rejects(cluster.post('/submit', {}, { signal: AbortSignal.timeout(1000) }));
    await sleep(BLOCK_MS);
    gate.open();
    for (const job of jobs) assert.equal((await probe.reaches(job, 'succeeded')).attempts, 1);
    assert.deepEqual(await eventually(() => probe.actor('a', 'ids')), [jobs[0].id]);
    assert.ok(began.every(({ pid }) => isAlive(pid)));
  });

  it('cost their replica if they ignore their signal for ever, and the rest go on', async () => {
    const deaf = await probe.submit('brief', { gate: new Gate().path, deaf: true });
    const { pid } = await probe.seen('began', deaf);
    const { attempts, error } = await probe.reaches(deaf, 'failed');
    assert.deepEqual([attempts, error?.code], [2, 'timeout']);
    const next = await eventually(() => probe.submit('brief'));
    await probe.reaches(next, 'succeeded');
    await eventually(() => !isAlive(pid));
    assert.deepEqual(probe.events('returned', deaf), []);
  });

  it('do not run alone for ever, keeping out a job that they wait for', async () => {
    const parent = await probe.submit('parent', { gate: new Gate().path, onlyFirst: true });
    await kill((await probe.seen('began', parent)).pid);
    assert.equal((await probe.reaches(parent, 'succeeded', 90_000)).attempts, 2);
  });
});
