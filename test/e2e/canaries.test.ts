import assert from 'node:assert/strict';
import { CanaryProject, canaryAnswers, shopIn } from '../apps/canary/project.js';
import { leaderAmong } from '../faults/observe.js';
import { Load } from '../faults/probe.js';
import {
  type Cluster,
  emptyCluster,
  eventually,
  onBothTransports,
  type TroupeProcess,
} from '../support/index.js';

onBothTransports('a canary under load', function (transport) {
  this.timeout(120_000);
  let cluster: Cluster;
  let controllers: TroupeProcess[];
  let project: CanaryProject;

  before(async () => {
    cluster = await emptyCluster({ transport });
    project = new CanaryProject();
    if (transport === 'embedded') await cluster.start();
    else {
      controllers = await Promise.all([cluster.controller(), cluster.controller()]);
      await Promise.all([cluster.agent('a'), cluster.proxy()]);
    }
    await cluster.command(project.deploy({ version: 1, back: {}, front: { replicas: 2 } }));
  });
  after(() => cluster.close());

  /** One process is the whole embedded cluster, so only over NATS can requests go on meanwhile. */
  async function changeLeader(): Promise<void> {
    if (transport === 'embedded') return void (await cluster.main.restart());
    const leader = leaderAmong(controllers);
    await leader.stop('SIGKILL');
    await eventually(() => leaderAmong(controllers) !== leader);
    leader.launch();
    await leader.ready();
  }

  const sessionsOn = async (version: number): Promise<number[]> => {
    const sessions = [...Array(100).keys()];
    const ask = (session: number) =>
      cluster.call('/who', undefined, { headers: { 'x-troupe-session': `${session}` } });
    const answers = await Promise.all(sessions.map(ask));
    return sessions.filter((session) => answers[session].version === version);
  };

  it('starts, steps and is promoted with no failure, each request in one release', async () => {
    const load = new Load(cluster, 1);
    const settings = { version: 2, back: {}, front: { replicas: 2 } };
    const output = await cluster.command(project.deploy(settings, '--canary', '20'));
    const release = await canaryAnswers(cluster);
    assert.match(output, new RegExp(`the canary ${release} takes 20% of requests`));
    const { status, canary, release: serving } = await shopIn(cluster);
    assert.deepEqual([status, canary?.release, canary?.percent], ['CANARY', release, 20]);
    assert.notEqual(serving, release);
    await cluster.settled('Front', 3);
    const few = await sessionsOn(2);
    assert.ok(few.length > 0 && few.length < 45, `${few.length} of 100 sessions`);
    assert.deepEqual(await sessionsOn(2), few);

    await cluster.command(['promote', '--to', '80']);
    const replicas = await cluster.settled('Front', 4);
    assert.equal(replicas.filter((replica) => replica.canary).length, 2);
    const many = await eventually(async () => {
      const sessions = await sessionsOn(2);
      return sessions.length > 55 && sessions;
    });
    assert.ok(few.every((session) => many.includes(session)));

    assert.match(await cluster.command(['promote']), new RegExp(`release ${release} is serving`));
    const kept = (await cluster.settled('Front', 2)).map(({ id }) => id);
    assert.deepEqual(
      kept,
      replicas.flatMap((replica) => (replica.canary ? [replica.id] : [])),
    );
    await load.finish();
    assert.ok(load.replies.every(({ version, back }) => version === back?.version));
    const after = await shopIn(cluster);
    assert.deepEqual([after.status, after.canary], ['RUNNING', undefined]);
    assert.deepEqual(after.earlierReleases, [serving]);
  });

  it('is judged with no command waiting, through a change of leader', async () => {
    const auto = ['--canary', '30,60', '--auto', '--step-ms', '0', '--min-requests', '20'];
    const lenient = ['--max-latency-ratio', '1000', '--no-wait'];
    await cluster.command(project.deploy({ version: 3 }, ...auto, ...lenient));
    const release = await canaryAnswers(cluster);
    const { canary } = await shopIn(cluster);
    assert.match(canary!.message, /the canary has had 0 of the 20 needed/);

    await changeLeader();
    assert.equal(await canaryAnswers(cluster), release);
    const load = new Load(cluster, 1);
    await eventually(async () => (await shopIn(cluster)).release === release);
    await load.finish();
    const passed = cluster.logs.flatMap(
      ({ message }) => /passed at (\d+)%/.exec(message)?.[1] ?? [],
    );
    assert.deepEqual(passed.sort(), ['30', '60']);
  });

  it('is rolled back for its errors, with the figures', async () => {
    const { release: serving } = await shopIn(cluster);
    const auto = ['--canary', '50', '--auto'];
    const deploy = cluster.follow(project.deploy({ version: 4, failsOneIn: 3 }, ...auto));
    while (deploy.running) await (await cluster.post('/who')).arrayBuffer();
    const { code, stderr } = await deploy.exited;
    assert.equal(code, 1);
    assert.match(stderr, new RegExp(`failed, so ${serving} is still serving`));
    assert.match(stderr, /Canary: \d+ errors in \d+ requests \(3\d.*Serving: 0 errors in/);
    await cluster.settled('Front', 1);
    assert.deepEqual(await sessionsOn(4), []);
  });

  it('ends with no failure: running calls finish, and waiting ones change sides', async () => {
    const front = { maxOngoingRequests: 1 };
    await cluster.command(project.deploy({ version: 5, front }, '--canary', '100'));
    await canaryAnswers(cluster);
    const until = project.folder.path('.env-open');
    const calls = [1, 2, 3].map(() => cluster.call('/held', { until }));
    // A standby has no series.
    const { adminUrl } = transport === 'embedded' ? cluster : leaderAmong(controllers);
    const queued = async () =>
      (await cluster.metrics(adminUrl)).value('troupe_deployment_queued_requests');
    await eventually(async () => (await queued()) === 2);
    assert.match(await cluster.command(['rollback', '--no-wait']), /ending the canary/);
    await eventually(async () => (await queued()) === 0);
    project.folder.write({ '.env-open': '' });
    assert.deepEqual((await Promise.all(calls)).sort(), [3, 3, 5]);
    await cluster.settled('Front', 1);
    assert.equal((await shopIn(cluster)).status, 'RUNNING');
  });
});
