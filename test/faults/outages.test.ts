import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Cluster, emptyCluster, eventually, expectError } from '../support/index.js';
import { Load, Probe, pidsOf } from './probe.js';

/** By default, the NATS client gives up after ten tries 2 s apart, and ioredis after about 11 s. */
const PAST_NATS_RETRIES_MS = 23_000;
const PAST_REDIS_RETRIES_MS = 13_000;

describe('an outage', function () {
  this.timeout(120_000);
  let cluster: Cluster;
  let probe: Probe;
  let pids: number[];

  before(async () => {
    cluster = await emptyCluster({ transport: 'nats-only' });
    await cluster.controller();
    await Promise.all([cluster.agent('a'), cluster.proxy()]);
    probe = new Probe();
    await probe.deploy(cluster, { back: {} });
    pids = await running();
  });
  after(() => cluster.close());

  const running = async () =>
    pidsOf([...(await cluster.settled('Front', 1)), ...(await cluster.settled('Back', 1))]);
  const scale = (count: number) => cluster.cli(['scale', 'Front', `${count}`]);

  it('of NATS gives prompt errors, and ends with no help and the same replicas', async () => {
    await cluster.linked({ nats: 2 });
    const call = cluster.post('/hold', { flag: 'cut' });
    await probe.seen('cut');
    await cluster.nats.stop('SIGKILL');
    const outlasted = sleep(PAST_NATS_RETRIES_MS);
    await expectError(call, 502, 'replica_lost');
    const { message } = await expectError(cluster.post('/who'), 503, 'unavailable');
    assert.match(message, /NATS cannot be reached/);
    probe.raise('cut');
    await outlasted;
    await cluster.nats.start();
    await eventually(() => cluster.call('/who'));
    await new Load(cluster).finish();
    assert.deepEqual(await running(), pids);
  });

  it('of Redis refuses changes, and fails no request', async () => {
    const load = new Load(cluster, 1);
    await cluster.redis.stop('SIGKILL');
    const outlasted = sleep(PAST_REDIS_RETRIES_MS);
    const refused = await scale(2);
    assert.equal(refused.code, 1);
    assert.match(refused.output, /Redis/);
    await outlasted;
    await cluster.redis.start();
    await eventually(async () => (await scale(1)).code === 0);
    await load.finish();
    assert.deepEqual(await running(), pids);
  });

  it('that empties Redis deletes nothing, even if the controller is lost with it', async () => {
    const load = new Load(cluster, 1);
    await cluster.redis.stop();
    await cluster.redis.start({ keepData: false });
    await eventually(async () => (await scale(1)).code === 0);
    assert.deepEqual(await running(), pids);

    await Promise.all([cluster.redis.stop(), cluster.main.stop('SIGKILL')]);
    await cluster.redis.start({ keepData: false });
    await cluster.main.restart();
    assert.deepEqual(await running(), pids);
    assert.equal((await scale(2)).code, 0);
    await load.finish();
  });
});
