import type {
  ApplicationRecord,
  DeploymentSpec,
  Release,
} from '@troupe/protocol/control/application';
import { canarySpecs, canaryTarget } from './canary/replicas.js';
import {
  countOf,
  groupBy,
  isStopping,
  type Observed,
  type Replica,
  revisionKey,
  type Trouble,
  targetOf,
} from './world.js';

/** One revision of one deployment that an application wants running, and the replicas it has. */
export interface Group {
  /**
   * `shared` is a deployment that a rollout changes in nothing that needs new replicas. A
   * `bystander` is one that a restart leaves out: it is neither woken nor waited for.
   */
  role: 'current' | 'next' | 'shared' | 'bystander' | 'canary';
  release: Release;
  spec: DeploymentSpec;
  target: number;
  /** The fewest replicas with which a rollout may complete, if there is no room for more. */
  minimum: number;
  /** Starting or running, on agents that are staying. */
  staying: Replica[];
  /** Starting or running, on agents that are shutting down. */
  leaving: Replica[];
  trouble: Trouble | undefined;
}

export interface Grouping {
  /** In the order in which they get room: next, current, canary, and callees before callers. */
  groups: Group[];
  /** Replicas of revisions that nothing wants any more, including those already stopping. */
  obsolete: Replica[];
}

export function groupReplicas(
  record: ApplicationRecord,
  replicas: readonly Replica[],
  world: Observed,
): Grouping {
  const unclaimed = groupBy(replicas, ({ order }) => revisionKey(record.name, order.spec));
  const groups = new Map<string, Group>();
  const { next, current, canary, removal } = record;
  const releases = { next, current, canary: next ? undefined : canary?.release };
  for (const role of removal ? [] : (['next', 'current', 'canary'] as const)) {
    const release = releases[role];
    if (!release) continue;
    const specs = role === 'canary' ? canarySpecs(release, current) : release.deployments;
    for (const spec of specs.toSorted((a, b) => b.depth - a.depth)) {
      const key = revisionKey(record.name, spec);
      const { target, minimum } = sizeOf(record, role, spec, world);
      const twin = groups.get(key);
      if (twin) {
        if (twin.release.id === release.id) Object.assign(twin, { role: 'bystander', target });
        else Object.assign(twin, { role: 'shared', target: Math.max(twin.target, target) });
        continue;
      }
      const live = (unclaimed.get(key) ?? []).filter((replica) => !isStopping(replica));
      const leaves = ({ agentId }: Replica): boolean =>
        world.agents.get(agentId)?.draining === true;
      unclaimed.delete(key);
      groups.set(key, {
        role,
        release,
        spec,
        target,
        minimum,
        staying: live.filter((replica) => !leaves(replica)),
        leaving: live.filter(leaves),
        trouble: world.troubles.get(key),
      });
    }
  }
  return { groups: [...groups.values()], obsolete: [...unclaimed.values()].flat() };
}

function sizeOf(
  record: ApplicationRecord,
  role: Group['role'],
  spec: DeploymentSpec,
  world: Observed,
): Pick<Group, 'target' | 'minimum'> {
  if (role === 'canary') {
    const target = canaryTarget(record, spec, world);
    return { target, minimum: target };
  }
  const count = countOf(record, spec);
  const minimum = typeof count === 'number' ? count : Math.max(1, count.minReplicas);
  // A release must show that it can start, even if it then scales to zero.
  const target = Math.max(targetOf(record, spec, world), role === 'next' ? minimum : 0);
  return { target, minimum };
}
