import assert from 'node:assert/strict';
import { type Cluster, emptyCluster, eventually, type TroupeProcess } from '../support/index.js';
import { epochOf, kill, leaderAmong, whileFrozen } from './observe.js';
import { Load, Probe, pidsOf } from './probe.js';
import { startRelay } from './relay.js';

describe('two controllers', function () {
  this.timeout(120_000);
  let cluster: Cluster;
  let controllers: TroupeProcess[];
  let leader: TroupeProcess;
  let standby: TroupeProcess;

  before(async () => {
    cluster = await emptyCluster({ transport: 'nats' });
    controllers = await Promise.all([cluster.controller(), cluster.controller()]);
    await Promise.all([cluster.agent('a'), cluster.proxy()]);
    await new Probe().deploy(cluster, { front: { replicas: 2 } });
  });
  after(() => cluster.close());

  beforeEach(async () => {
    for (const controller of controllers) if (!controller.running) controller.launch();
    for (const { adminUrl } of controllers) await eventually(() => cluster.status(adminUrl));
    leader = leaderAmong(controllers);
    standby = controllers.find((controller) => controller !== leader)!;
  });

  const scale = ({ adminUrl }: TroupeProcess, count: number) =>
    cluster.command(['scale', 'Front', `${count}`, '--address', adminUrl]);
  const takenOver = () =>
    eventually(() => epochOf(standby) > epochOf(leader), { timeoutMs: 10_000 });

  it('both answer the CLI', async () => {
    await scale(standby, 1);
    await scale(leader, 2);
    const viaStandby = await cluster.command(['status', '--json', '--address', standby.adminUrl]);
    assert.deepEqual(JSON.parse(viaStandby), await cluster.status(leader.adminUrl));
  });

  it('change places within 10 s of a SIGKILL, with the same replicas and no failure', async () => {
    const before = pidsOf(await cluster.settled('Front', 2));
    const load = new Load(cluster);
    await leader.stop('SIGKILL');
    await takenOver();
    assert.deepEqual(pidsOf(await cluster.settled('Front', 2)), before);
    await load.finish();
  });

  it('fence a leader that froze, so that it undoes nothing when it wakes', async () => {
    const load = new Load(cluster);
    const stoodBy = () => leader.logs.filter(({ message }) => /^Standing by/.test(message)).length;
    const before = stoodBy();
    await whileFrozen([leader.pid], async () => {
      await takenOver();
      await scale(standby, 3);
    });
    const { applications } = await cluster.status(standby.adminUrl);
    await eventually(() => stoodBy() > before);
    await load.finish();
    assert.deepEqual(
      pidsOf(await cluster.settled('Front', 3)),
      pidsOf(applications[0]!.deployments[0]!.replicas),
    );
    await scale(leader, 2);
  });

  it('change places when the leader loses NATS and keeps Redis', async () => {
    const relay = await startRelay(cluster.nats.port);
    await standby.stop();
    const cutOff = await cluster.controller({ env: { TROUPE_NATS: `127.0.0.1:${relay.port}` } });
    await leader.stop();
    await eventually(() => epochOf(cutOff) > epochOf(leader));
    await standby.restart();
    const load = new Load(cluster);
    relay.close();
    await eventually(() => epochOf(standby) > epochOf(cutOff));
    await eventually(async () => (await fetch(`${cutOff.adminUrl}/-/healthz`)).status === 503);
    await load.finish();
  });

  it('can both be killed: traffic goes on, shuns a dead replica, and is adopted later', async () => {
    const [dead, survivor] = pidsOf(await cluster.settled('Front', 2));
    const load = new Load(cluster);
    await Promise.all(controllers.map((controller) => controller.stop('SIGKILL')));
    await load.finish();
    await kill(dead!);
    // Until NATS has seen the connection close, a call can still be lost with the replica.
    await eventually(() => Promise.all(Array.from({ length: 10 }, () => cluster.call('/who'))));
    const later = new Load(cluster);
    await later.flows();
    await leader.restart();
    await eventually(async () => !pidsOf(await cluster.settled('Front', 2)).includes(dead!));
    assert.ok(pidsOf(await cluster.replicas('Front')).includes(survivor!));
    await later.finish();
  });
});
