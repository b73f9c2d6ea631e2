// Planned changes under calls, streams and jobs that outlast the 20 s that a hurried drain allows.
import assert from 'node:assert/strict';
import { eventually, isAlive } from '../../support/index.js';
import { deploy, planned, stopAgent } from './planned-changes.js';
import { PATIENCE } from './rig.js';
import type { Scene, Step } from './step.js';
import { LONG_DEADLINE_MS } from './workload.js';

const LONG_MS = 30_000;
const LONG_CALL = { kind: 'composed', ms: LONG_MS, deadlineMs: LONG_DEADLINE_MS } as const;
const LONG_STREAM = { kind: 'streamed', ms: 1000, chunks: LONG_MS / 1000 } as const;

/** Starts long work on every replica of Front, and insists that `change` ends one of them. */
function underLongWork(name: string, change: (scene: Scene) => Promise<unknown>): Step {
  return planned(`${name} under long work`, async (scene) => {
    const { rig, traffic } = scene;
    const pids = (await rig.replicas('Front')).map(({ pid }) => pid);
    const running = [];
    for (const work of [LONG_CALL, LONG_STREAM]) {
      for (const idle = new Set(pids); idle.size > 0; ) {
        const id = `long${traffic.sent}`;
        running.push(traffic.request({ ...work, id }));
        idle.delete(await eventually(() => rig.whoRan('Front', id)));
      }
    }
    const { order } = await traffic.request({ kind: 'enqueue', ms: LONG_MS });
    await eventually(() => rig.jobRuns.some(({ id }) => id === order.id));
    await change(scene);
    for (const { result, error } of await Promise.all(running)) assert.equal(result, 'ok', error);
    await eventually(() => !pids.every(isAlive), { ...PATIENCE, what: 'a replica to have gone' });
  });
}

export const LONG_WORK: Step[] = [
  underLongWork('deploy', deploy),
  underLongWork('scale', async ({ rig }) => {
    for (const count of ['1', '2']) await rig.command(rig.leader, 'scale', 'Front', count);
  }),
  underLongWork('SIGTERM agent', async ({ rig, random }) =>
    stopAgent(rig, random.pick(await rig.replicas('Front')).node),
  ),
];
