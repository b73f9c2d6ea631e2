import assert from 'node:assert/strict';
import { eventually, isAlive } from '../../support/index.js';
import { terminate } from './planned-changes.js';
import type { Rig } from './rig.js';
import { SLOTS } from './workload.js';

/** With the load off: nothing is queued or running, every slot is free, and no process is left. */
export async function assertNothingIsLeft(rig: Rig): Promise<void> {
  const isIdle = async (): Promise<void> => {
    const metrics = await rig.cluster.metrics(rig.leader.adminUrl);
    assert.equal(metrics.value('troupe_deployment_queued_requests'), 0);
    assert.equal(metrics.value('troupe_deployment_ongoing_requests'), 0);
  };
  await eventually(isIdle, { what: 'queues and replicas to empty' });
  for (const [index, { url }] of rig.proxies.entries())
    await fillEverySlot(rig, url, `fill${index}`);

  const everStarted = [...new Set(rig.executions.map(({ pid }) => pid))];
  const listed = (await rig.replicas()).map(({ pid }) => pid);
  const unlisted = (): number[] =>
    everStarted.filter((pid) => isAlive(pid) && !listed.includes(pid));
  await eventually(() => assert.deepEqual(unlisted(), []), { what: 'stray replicas to end' });

  for (const role of [rig.proxies, [...rig.agents.values()], rig.controllers]) {
    await Promise.all(role.map(terminate));
    await eventually(() => role.every((process) => process.descendants().length === 0));
  }
  assert.deepEqual(listed.filter(isAlive), []);
}

/** No metric shows a slot that a router has leaked. All the calls running at once shows none has. */
async function fillEverySlot(rig: Rig, url: string, round: string): Promise<void> {
  const slots = SLOTS * (await rig.replicas('Front')).length;
  const headers = { 'content-type': 'application/json' };
  const calls = Array.from({ length: slots }, () =>
    fetch(`${url}/hold`, { method: 'POST', headers, body: JSON.stringify({ round }) }),
  );
  const holding = (): number => rig.executions.filter(({ id }) => id === round).length;
  await eventually(() => assert.equal(holding(), slots), { what: 'every slot to be usable' });
  rig.folder.write({ [round]: '' });
  for (const { status } of await Promise.all(calls)) assert.equal(status, 204);
}
