import assert from 'node:assert/strict';
import { eventually, isAlive, type TestProcess } from '../../support/index.js';
import { countLogged } from '../observe.js';
import { PATIENCE, type Rig } from './rig.js';
import type { Scene, Step } from './step.js';

export function planned(name: string, act: Step['act']): Step {
  return { name, mayFail: 'nothing', act };
}

export async function terminate(process: TestProcess): Promise<void> {
  process.kill('SIGTERM');
  await eventually(() => !process.running, { ...PATIENCE, what: `${process} to exit` });
  assert.equal((await process.exited).code, 0, process.report());
}

async function replacingEveryReplica(rig: Rig, change: () => Promise<unknown>): Promise<void> {
  const before = await rig.replicas();
  await change();
  await eventually(() => before.every(({ pid }) => !isAlive(pid)), PATIENCE);
}

export function deploy({ rig, random }: Scene): Promise<void> {
  return replacingEveryReplica(rig, () => rig.deploy(random.pick(rig.controllers)));
}

export async function stopAgent(rig: Rig, node: string): Promise<void> {
  const agent = rig.agents.get(node)!;
  const farewells = (): number => countLogged(rig.controllers, /^Node \w+ (left|was lost)/);
  const before = farewells();
  await terminate(agent);
  assert.deepEqual(agent.descendants().filter(isReplicaOf(rig)), []);
  await eventually(() => farewells() > before, { what: 'the controller to see it go' });
  agent.launch();
}

export const PLANNED_CHANGES: Step[] = [
  planned('scale', async ({ rig, random }) => {
    const deployment = random.pick(['Front', 'Worker', 'Journal']);
    for (const count of [random.pick([1, 3]), 2]) {
      await rig.command(random.pick(rig.controllers), 'scale', deployment, `${count}`);
      assert.equal((await rig.replicas(deployment)).length, count);
    }
  }),

  planned('deploy', deploy),

  planned('rollback', async (scene) => {
    const { rig, random } = scene;
    if ((await rig.status()).applications[0]?.earlierReleases.length === 0) await deploy(scene);
    await replacingEveryReplica(rig, () => rig.command(random.pick(rig.controllers), 'rollback'));
  }),

  planned('SIGTERM agent', async ({ rig, random }) =>
    stopAgent(rig, random.pick(await rig.replicas()).node),
  ),

  planned('SIGTERM controller', async ({ rig }) => {
    const { leader } = rig;
    await terminate(leader);
    await eventually(() => rig.leader !== leader);
    leader.launch();
  }),

  planned('SIGTERM proxy', async ({ rig, random }) => {
    const proxy = random.pick(rig.proxies);
    await terminate(proxy);
    proxy.launch();
  }),
];

function isReplicaOf({ executions }: Rig): (pid: number) => boolean {
  return (pid) => executions.some((execution) => execution.pid === pid);
}
