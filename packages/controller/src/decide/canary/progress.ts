import type { ApplicationRecord } from '@troupe/protocol/control/application';
import { type Canary, type Evidence, noEvidence, stepOf } from '@troupe/protocol/control/canary';
import type { Group } from '../groups.js';
import type { Action } from '../reconcile.js';
import { findDisplaceable, isRolledOut } from '../rollout.js';
import type { Observed } from '../world.js';
import { judge, type Verdict } from './verdict.js';

export function evidenceFor(application: string, canary: Canary, world: Observed): Evidence {
  const seen = world.steps.get(application);
  return seen?.step === stepOf(canary) ? seen.evidence : noEvidence();
}

/** Undefined unless the controller is judging the canary. */
export function verdictOn(
  { name, canary }: ApplicationRecord,
  world: Observed,
): Verdict | undefined {
  const seen = world.steps.get(name);
  if (!canary?.auto || seen?.step !== stepOf(canary)) return undefined;
  return judge(seen.evidence, canary.auto, seen.elapsedMs);
}

/**
 * What becomes of a canary now, if anything. It takes a share only when it has the replicas for
 * that, which were ready by `readyBy`. `homeless` groups have no replica, and no room for one.
 */
export function decideCanary(
  record: ApplicationRecord,
  { groups, homeless }: Record<'groups' | 'homeless', readonly Group[]>,
  world: Observed,
  readyBy: number,
): Action | undefined {
  const { name: application, canary, next, removal } = record;
  if (!canary || next || removal) return undefined;
  const fail = (message: string): Action => {
    return { type: 'fail', application, release: canary.release.id, deployment: '', message };
  };
  const crowdedOut = homeless.find(
    (group) =>
      group.role === 'current' && findDisplaceable(group, groups, world, 'canary').length > 0,
  );
  if (crowdedOut) return fail(`The serving release needed its room for ${crowdedOut.spec.name}.`);

  const verdict = verdictOn(record, world);
  if (verdict?.outcome === 'fail') return fail(verdict.reason);
  const isReady = groups.every((one) => one.role !== 'canary' || isRolledOut(one, 0, readyBy));
  if (!isReady) return undefined;
  if (canary.percent !== canary.targetPercent) return { type: 'advance', application };
  if (verdict?.outcome === 'pass') return { type: 'advance', application, passed: verdict.reason };
  return undefined;
}
