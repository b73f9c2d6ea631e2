import assert from 'node:assert/strict';
import type { ApplicationStatus } from '@troupe/protocol/control/status';
import { eventually } from '../../support/index.js';
import { planned } from './planned-changes.js';
import { PATIENCE, type Rig } from './rig.js';
import type { Scene, Step } from './step.js';

/** Handlers wait for a random time, so the p95 of a few requests says nothing. */
const AUTO = '--auto --step-ms 1000 --min-requests 10 --max-latency-ratio 1000'.split(' ');

async function ledgerIn(rig: Rig): Promise<ApplicationStatus> {
  return (await eventually(() => rig.status(), PATIENCE)).applications[0]!;
}

/** Gives the canary's id, once it has answered requests at one of these shares. */
function takes(rig: Rig, ...shares: number[]): Promise<string> {
  return eventually(async () => {
    const { canary } = await ledgerIn(rig);
    if (!canary || !shares.includes(canary.percent)) return false;
    return canary.figures.canary.requests > 0 && canary.release;
  }, PATIENCE);
}

async function killLeader(rig: Rig): Promise<void> {
  const { leader } = rig;
  await leader.stop('SIGKILL');
  await eventually(() => rig.leader !== leader, PATIENCE);
  leader.launch();
  await leader.ready();
}

async function stepThroughFailover({ rig, random }: Scene): Promise<string> {
  await rig.deploy(random.pick(rig.controllers), '--canary', '30');
  await takes(rig, 30);
  await rig.command(random.pick(rig.controllers), 'promote', '--to', '70', '--no-wait');
  await killLeader(rig);
  return takes(rig, 70);
}

export const CANARIES: Step[] = [
  planned('canary stepped and promoted', async (scene) => {
    const { rig, random } = scene;
    const release = await stepThroughFailover(scene);
    await rig.command(random.pick(rig.controllers), 'promote');
    assert.equal((await ledgerIn(rig)).release, release);
  }),

  planned('canary stepped and ended', async (scene) => {
    const { rig, random } = scene;
    const { release } = await ledgerIn(rig);
    await stepThroughFailover(scene);
    await rig.command(random.pick(rig.controllers), 'rollback');
    const after = await ledgerIn(rig);
    assert.deepEqual([after.release, after.canary], [release, undefined]);
  }),

  planned('canary judged', async ({ rig, random }) => {
    await rig.deploy(random.pick(rig.controllers), '--canary', '30,60', ...AUTO, '--no-wait');
    const release = await takes(rig, 30, 60);
    await killLeader(rig);
    await eventually(async () => (await ledgerIn(rig)).release === release, PATIENCE);
  }),
];
