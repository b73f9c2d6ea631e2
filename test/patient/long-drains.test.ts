import assert from 'node:assert/strict';
import { logged, longWork } from '../apps/agent/long-work-project.js';
import {
  type Cluster,
  emptyCluster,
  expectError,
  startCluster,
  type Transport,
} from '../support/index.js';

const CALL = { ms: 40_000 };
const STREAM = { seconds: 45 };
const PAST_THE_SHORT_DRAIN = { timeoutMs: 60_000 };

/** Starts a 40 s call and a 45 s stream, makes the change under them, and insists that both end. */
async function outlasts(cluster: Cluster, change: string[]): Promise<void> {
  const [back] = await cluster.replicas('Back');
  const stream = await cluster.post('/stream', STREAM);
  const results = Promise.all([cluster.call('/call', CALL), stream.text()]);
  results.catch(() => {});
  await logged(cluster, /^waiting$/);

  assert.match(await cluster.command(change), /draining/);
  const { replicas } = await cluster.deployment('Front');
  assert.equal(replicas.filter(({ state }) => state === 'STOPPING').length, 1);

  assert.deepEqual(await results, [back!.pid, '.'.repeat(STREAM.seconds)]);
  await logged(cluster, /^teardown$/);
  assert.deepEqual(
    cluster.logs.filter(({ level }) => level === 'error'),
    [],
  );
}

async function deployed(transport: Transport, config = longWork()): Promise<Cluster> {
  const cluster = await startCluster({ transport });
  await cluster.command(['deploy', config]);
  return cluster;
}

/** Each scenario mostly waits, so they all run at once and the file waits only once. */
const SCENARIOS: Record<string, () => Promise<void>> = {};

for (const transport of ['embedded', 'nats'] as const) {
  SCENARIOS[`lets a 40 s call and a 45 s stream finish through a deploy (${transport})`] =
    async () => outlasts(await deployed(transport), ['deploy', longWork({ env: { NEW: '1' } })]);
  SCENARIOS[`lets a 40 s call and a 45 s stream finish through a scale-down (${transport})`] =
    async () => outlasts(await deployed(transport), ['scale', 'Front', '0']);
}

SCENARIOS['lets a call finish under an agent that got SIGTERM, up to its timeout'] = async () => {
  const cluster = await emptyCluster({ transport: 'nats' });
  await Promise.all([cluster.controller(), cluster.proxy()]);
  const agent = await cluster.agent('a', { args: ['--handover-timeout-ms', '10000'] });
  await cluster.command(['deploy', longWork()]);
  const stream = await cluster.post('/stream', { seconds: 600 });
  const call = cluster.call('/call', { ms: 25_000 });
  await logged(cluster, /^waiting$/);

  const [exit] = await Promise.all([agent.stop(), call, assert.rejects(stream.text())]);
  assert.equal(exit.code, 0);
  await logged(cluster, /Front.stream was cut short: .*--handover-timeout-ms/);
};

SCENARIOS['gives up on a call past its deadline, and then on teardown()'] = async () => {
  const cluster = await deployed('embedded', longWork({ requestTimeoutMs: 3000 }));
  await cluster.call('/spoilTeardown');
  await expectError(cluster.post('/hang'), 504);

  await cluster.command(['scale', 'Front', '0']);
  await cluster.settled('Front', 0, PAST_THE_SHORT_DRAIN);
  await logged(cluster, /Killed: teardown\(\) took more than 20 s/);
};

describe('a drain with default options', function () {
  this.timeout(240_000);

  it('outlasts long work, and bounds work that will not end', async () => {
    const outcomes = await Promise.allSettled(Object.values(SCENARIOS).map((run) => run()));
    const failures = outcomes.flatMap((outcome, index) =>
      outcome.status === 'rejected'
        ? `It should hold that it ${Object.keys(SCENARIOS)[index]}.\n${outcome.reason.stack}`
        : [],
    );
    assert.ok(failures.length === 0, failures.join('\n\n'));
  });
});
