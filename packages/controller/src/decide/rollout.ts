import { shortHash } from '@troupe/shared/bytes/hash';
import type { Group } from './groups.js';
import { Capacity } from './placement.js';
import { MAX_ATTEMPTS } from './trouble.js';
import {
  isRunning,
  isStarting,
  isStopping,
  needsResources,
  type Observed,
  type Replica,
} from './world.js';

/** Why the next release or the canary cannot run, if that has become clear. */
export function findFailure(
  groups: readonly Group[],
): { deployment: string; message: string } | undefined {
  for (const { role, spec, trouble, staying } of groups) {
    if (role === 'current' || role === 'bystander') continue;
    const failures = trouble ? trouble.failedStarts + trouble.earlyExits : 0;
    // A revision that is serving already is not the rollout's fault, whatever befalls it.
    if (trouble && role !== 'shared' && failures >= MAX_ATTEMPTS) {
      return { deployment: spec.name, message: trouble.message };
    }
    const hash = shortHash(spec.userConfig);
    for (const { configured } of staying.map(({ report }) => report)) {
      if (configured?.hash !== hash || !configured.error) continue;
      return { deployment: spec.name, message: configured.error };
    }
  }
  return undefined;
}

/** `unplaced` replicas have no room anywhere. `readyBy` is the end of a new replica's probation. */
export function isRolledOut(group: Group, unplaced: number, readyBy: number): boolean {
  const hash = shortHash(group.spec.userConfig);
  const ready = group.staying.filter(
    (replica) =>
      isRunning(replica) &&
      replica.report.configured?.hash === hash &&
      (group.role === 'shared' || (replica.readyAt ?? 0) <= readyBy),
  );
  const needed = Math.max(group.minimum, group.target - unplaced);
  return ready.length === group.staying.length && ready.length >= needed;
}

/**
 * Where a new replica has no room until old ones go: the old replicas whose going would help. The
 * deployment's own come first, so that the others keep their capacity.
 */
export function findDisplaceable(
  crowded: Group,
  groups: readonly Group[],
  world: Observed,
  among: Group['role'] = 'current',
): Replica[] {
  const needs = crowded.spec.resources;
  const competes = ({ role, spec }: Group): boolean =>
    role === among && Object.keys(spec.resources).some((name) => name in needs);
  const old = groups
    .filter(competes)
    .sort(
      (a, b) =>
        Number(b.spec.name === crowded.spec.name) - Number(a.spec.name === crowded.spec.name),
    )
    .flatMap(({ staying }) => staying);
  if (old.length === 0) return [];
  const gone = new Set(old);
  const others = [...world.replicas.values()].filter((replica) => !gone.has(replica));
  const without = new Capacity(world.agents.values(), others);
  return old.filter(({ agentId }) => without.fitsOn(agentId, needs));
}

/** In place, replicas change one at a time: the last swap must be complete before the next. */
export function isSwapping(replicas: readonly Replica[]): boolean {
  return replicas.some(
    (replica) => needsResources(replica.order.spec) && (isStarting(replica) || isStopping(replica)),
  );
}
