import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../../support/index.js';
import { isFrozen, whileFrozen } from '../observe.js';
import { Crowd } from './crowd.js';
import { FAULTS } from './faults.js';
import { PLANNED_CHANGES } from './planned-changes.js';
import { PATIENCE } from './rig.js';
import type { Scene, Step } from './step.js';

/** How long the crowd runs before a fault, so that its queues are deep by then. */
const LEAD_MS = 500;

/** Runs `act` while a crowd calls a key of its own, and then checks that key's history. */
function crowded(
  step: Omit<Step, 'act'>,
  act: (scene: Scene, crowd: Crowd) => Promise<void>,
): Step {
  return {
    ...step,
    async act(scene) {
      const crowd = new Crowd(scene);
      try {
        await sleep(LEAD_MS);
        await act(scene, crowd);
        await crowd.served();
      } finally {
        await crowd.stop();
      }
      assert.deepEqual(await crowd.audit(), []);
      if (step.mayFail === 'nothing') assert.deepEqual(crowd.failures, []);
    },
  };
}

const LOSS = { mayFail: 'anything', interrupts: 'any job' } as const;

export const HOT_KEY: Step[] = [
  crowded({ name: 'SIGKILL owner of a hot key', ...LOSS }, async ({ rig }, crowd) => {
    // Only calls that were with the replica get 502, so two of them prove that it had a queue.
    const diedWithQueue = async (): Promise<boolean> => {
      await rig.whole();
      await crowd.served();
      const { calls } = await crowd.burst('SIGKILL');
      return calls.filter(({ status }) => status === 502).length > 1;
    };
    await eventually(diedWithQueue, PATIENCE);
  }),

  // Its agent would kill a frozen replica, so the agent freezes too.
  crowded({ name: 'freeze owner of a hot key', ...LOSS }, async ({ rig }, crowd) => {
    const stale = crowd.burst('SIGSTOP');
    const pid = await eventually(() => rig.whoRan('struck', crowd.key));
    await eventually(() => isFrozen(pid));
    const { node } = (await rig.replicas()).find((replica) => replica.pid === pid)!;
    await whileFrozen([pid, rig.agents.get(node)!.pid], async () => {
      await crowd.served();
      process.kill(pid, 'SIGCONT');
      await eventually(() => rig.whoRan('woke', crowd.key));
    });
    assert.ok((await stale).calls.some(({ saw }) => !saw));
  }),

  ...[...FAULTS, ...PLANNED_CHANGES]
    .filter(({ name }) =>
      /^(SIGKILL Redis|freeze Redis|full Redis|SIGKILL NATS|deploy)$/.test(name),
    )
    .map((step) => crowded({ ...step, name: `a hot key through: ${step.name}` }, step.act)),
];
