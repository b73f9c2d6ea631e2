import type { ClusterStatus, Problem } from '@troupe/protocol/control/status';
import { installation } from '@troupe/shared/process/installation';
import type { MemberState } from '../cluster/members.js';
import { describeApplication } from '../decide/describe.js';
import type { Outcome } from '../decide/reconcile.js';
import { byApplication } from '../decide/world.js';
import { findUnhealthy } from './problems.js';

/** The answer to `GET /api/status`. */
export function clusterStatus(
  { records, world, waits }: Outcome,
  members: readonly MemberState[],
  faults: readonly Problem[],
): ClusterStatus {
  const replicas = byApplication(world);
  const applications = records.flatMap((record) => {
    const own = waits.filter(({ application }) => application === record.name);
    return describeApplication(record, replicas.get(record.name) ?? [], own, world) ?? [];
  });
  const hellos = members.map(({ hello }) => hello);
  const versions = new Map(hellos.map(({ id, version }) => [id, version]));
  return {
    applications,
    nodes: [...world.agents.values()].map(({ id, node, resources, draining }) => ({
      name: node,
      resources,
      draining,
      version: versions.get(id),
    })),
    proxies: hellos
      .filter(({ type }) => type === 'proxy')
      .map(({ id, version }) => ({ id, version })),
    controller: { version: installation().version },
    problems: [...faults, ...findUnhealthy(applications)],
  };
}
