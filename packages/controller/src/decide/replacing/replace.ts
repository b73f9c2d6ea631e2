// Replacing one running replica on purpose: its successor starts first, and it stops once that is
// ready. The pair is known only to the leader. A new one sees a surplus, and trims it as usual.
import type { ApplicationRecord } from '@troupe/protocol/control/application';
import type { Group } from '../groups.js';
import type { Placement } from '../placement.js';
import type { Action } from '../reconcile.js';
import { isPlanned, isRunning, type Replacement, type Replica } from '../world.js';

/** A group with no replacement under way. */
export interface Candidate {
  record: ApplicationRecord;
  group: Group;
  /** All the replicas of its revision, those that are stopping too. */
  replicas: readonly Replica[];
}

export const LATER: Action = { type: 'later' };

export function startSuccessor(
  { record, group: { release, spec } }: Candidate,
  placement: Placement,
  replaces: Replacement,
): Action {
  const order = { application: record.name, release: release.id, build: release.build, spec };
  return { type: 'start', ...order, ...placement, replaces };
}

export function stopReplaced(replaced: Replacement): Action {
  return { type: 'stop', replica: replaced.replica, reason: replaced.why, replaced };
}

/**
 * Takes a replacement that is under way a step further, and leaves only one of its pair in the
 * group, so that the other does not count as a surplus. A group that has lost a replica meanwhile
 * keeps both. `readyBy` is the end of a new replica's probation.
 */
export function continueReplacement(group: Group, readyBy: number): Action | undefined {
  const { staying, target } = group;
  if (staying.length <= target) return undefined;
  for (const successor of staying) {
    const { replaces, readyAt = 0 } = successor;
    if (!isPlanned(replaces)) continue;
    const old = staying.find(({ order }) => order.id === replaces.replica);
    if (!old) continue;
    const isReady = isRunning(successor) && readyAt <= readyBy;
    group.staying = staying.filter((replica) => replica !== (isReady ? old : successor));
    return isReady ? stopReplaced(replaces) : LATER;
  }
  return undefined;
}

export function hasRunFor({ readyAt }: Replica, ms: number, now: number): boolean {
  return readyAt !== undefined && now - readyAt >= ms;
}
