import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually, isAlive, type Server, succeed } from '../../support/index.js';
import { countLogged, isFrozen, kill, whileFrozen } from '../observe.js';
import { deploy } from './planned-changes.js';
import { NODES, PATIENCE, type Rig } from './rig.js';
import type { Scene, Step } from './step.js';
import { KEYS } from './workload.js';

/** How long something stays down, where no reaction of the cluster marks the end. */
const OUTAGE_MS = 3000;

function fault(name: string, mayFail: Step['mayFail'], act: Step['act']): Step {
  // Without its store, a reminder cannot commit. Any other job only waits to save its outcome.
  return { name, mayFail, act, interrupts: mayFail === 'store calls' ? 'reminders' : undefined };
}

/** A fault that may cost a replica, and so the attempts in it. */
function loss(name: string, act: Step['act']): Step {
  return { name, mayFail: 'anything', act, interrupts: 'any job' };
}

async function replaced(rig: Rig, id: string): Promise<void> {
  const isGone = async () => (await rig.replicas()).every((replica) => replica.id !== id);
  await eventually(isGone, { ...PATIENCE, what: `${id} to be replaced` });
}

async function givenUp(rig: Rig, node: string): Promise<void> {
  await eventually(async () => !(await rig.nodes()).includes(node), { what: `${node} to be lost` });
}

/** Strikes the NATS server that has the most clients, until one of them has moved to another. */
async function strikeNats(
  { rig }: Scene,
  strike: (server: Server, moved: () => Promise<unknown>) => Promise<unknown>,
): Promise<void> {
  const clients = (await rig.natsCounts()).map(({ connections }) => connections);
  const { server } = rig.nats[clients.indexOf(Math.max(...clients))]!;
  const everyone = [...rig.cluster.processes, ...rig.agents.values()];
  const moves = (): number => countLogged(everyone, /^Reconnected to NATS/);
  const before = moves();
  await strike(server, () => eventually(() => moves() > before).then(() => sleep(OUTAGE_MS)));
  await rig.natsMeshed();
}

function restartNats(signal: NodeJS.Signals, mayFail: Step['mayFail']): Step {
  return fault(`${signal} NATS`, mayFail, (scene) =>
    strikeNats(scene, async (server, moved) => {
      await server.stop(signal);
      await moved();
      await server.start();
    }),
  );
}

function restartRedis(signal: NodeJS.Signals): Step {
  return fault(`${signal} Redis`, 'store calls', async ({ rig, traffic }) => {
    await rig.redis.stop(signal);
    assert.notEqual((await traffic.request({ kind: 'append' })).result, 'ok');
    await sleep(OUTAGE_MS);
    await rig.redis.start();
  });
}

export const FAULTS: Step[] = [
  loss('SIGKILL replica', async ({ rig, random }) => {
    const { id, pid } = random.pick(await rig.replicas());
    await kill(pid);
    await replaced(rig, id);
  }),

  loss('freeze replica', async ({ rig, random }) => {
    const { id, pid } = random.pick(await rig.replicas());
    await whileFrozen([pid], () => (random.below(2) ? replaced(rig, id) : sleep(OUTAGE_MS)));
  }),

  // Its agent would kill a frozen replica, so the agent freezes too, as in a paused virtual machine.
  loss('freeze actor owner', async ({ rig, traffic, random }) => {
    const key = random.pick(KEYS);
    const id = `frozen${traffic.sent}`;
    const stale = traffic.request({ kind: 'append', id, key, freeze: true, ms: 0 });
    const pid = await eventually(() => rig.whoRan('Journal', id));
    await eventually(() => isFrozen(pid));
    const { node } = (await rig.replicas()).find((replica) => replica.pid === pid)!;
    await whileFrozen([pid, rig.agents.get(node)!.pid], async () => {
      const moved = await eventually(async () => {
        const { result, order } = await traffic.request({ kind: 'append', key, ms: 0 });
        return result === 'ok' && order.id;
      }, PATIENCE);
      assert.notEqual(rig.whoRan('Journal', moved), pid);
      process.kill(pid, 'SIGCONT');
      await eventually(() => rig.whoRan('woke', id));
    });
    assert.notEqual((await stale).result, 'ok');
  }),

  loss('SIGKILL agent', async ({ rig, random }) => {
    const replicas = await rig.replicas();
    const { node } = random.pick(replicas);
    const agent = rig.agents.get(node)!;
    await agent.stop('SIGKILL');
    await eventually(() => replicas.every((one) => one.node !== node || !isAlive(one.pid)));
    await givenUp(rig, node);
    agent.launch();
  }),

  loss('freeze agent', async ({ rig, random }) => {
    const { node } = random.pick(await rig.replicas());
    await whileFrozen([rig.agents.get(node)!.pid], () => givenUp(rig, node));
  }),

  fault('SIGKILL controller', 'nothing', async ({ rig }) => {
    const { leader } = rig;
    await leader.stop('SIGKILL');
    await eventually(() => rig.leader !== leader);
    leader.launch();
  }),

  fault('freeze controller', 'nothing', async ({ rig }) => {
    const { leader } = rig;
    await whileFrozen([leader.pid], () => eventually(() => rig.leader !== leader));
  }),

  fault('SIGKILL proxy', 'anything', async ({ rig, traffic, random }) => {
    const proxy = random.pick(rig.proxies);
    traffic.episode.silenced = proxy.url;
    await proxy.stop('SIGKILL');
    proxy.launch();
  }),

  fault('freeze proxy', 'anything', async ({ rig, traffic, random }) => {
    const proxy = random.pick(rig.proxies);
    traffic.episode.silenced = proxy.url;
    const missed = async () => (await rig.status()).proxies.length < rig.proxies.length;
    await whileFrozen([proxy.pid], () => eventually(missed));
  }),

  restartNats('SIGKILL', 'anything'),
  restartNats('SIGTERM', 'nothing'),
  fault('freeze NATS', 'anything', (scene) =>
    strikeNats(scene, (server, moved) => whileFrozen([server.pid], moved)),
  ),

  restartRedis('SIGKILL'),
  restartRedis('SIGTERM'),
  fault('full Redis', 'store calls', async ({ rig, traffic }) => {
    const limit = (bytes: string) =>
      succeed('redis-cli', ['-p', `${rig.redis.port}`, 'config', 'set', 'maxmemory', bytes]);
    await limit('1');
    const { result } = await traffic.request({ kind: 'append', key: `new${traffic.sent}` });
    assert.equal(result, 503);
    await eventually(async () => /full/.test(JSON.stringify((await rig.status()).problems)));
    await sleep(OUTAGE_MS);
    await limit('0');
  }),

  fault('freeze Redis', 'store calls', async ({ rig, traffic }) => {
    await whileFrozen([rig.redis.pid], async () => {
      assert.notEqual((await traffic.request({ kind: 'append' })).result, 'ok');
    });
  }),
];

/** Node b loses NATS, Redis and its direct links. Its replicas run on while others take their place. */
export const PARTITION: Step = loss('cut off node', async (scene) => {
  const { rig, traffic } = scene;
  const onFarSide = async () => (await rig.replicas()).filter(({ node }) => node === NODES[1]);
  if ((await onFarSide()).length === 0) await deploy(scene);
  const stranded = await onFarSide();
  assert.ok(stranded.length > 0);
  rig.network!.cut();
  await givenUp(rig, NODES[1]);
  const moved = async () => (await rig.replicas()).every(({ state }) => state === 'RUNNING');
  await eventually(moved, PATIENCE);
  await traffic.calm();
  assert.ok(stranded.every(({ pid }) => isAlive(pid)));
  rig.network!.heal();
});
