import type { ApplicationStatus, ClusterStatus, Problem } from '@troupe/protocol/control/status';
import type { JobCounts } from '@troupe/protocol/jobs/job';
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
  jobFields: readonly JobCounts[] = [],
): ClusterStatus {
  const replicas = byApplication(world);
  const applications = records.flatMap((record) => {
    const own = waits.filter(({ application }) => application === record.name);
    return describeApplication(record, replicas.get(record.name) ?? [], own, world) ?? [];
  });
  for (const counts of jobFields) addJobCounts(applications, counts);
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

function addJobCounts(
  applications: readonly ApplicationStatus[],
  { application, deployment, method: _, ...counts }: JobCounts,
): void {
  const { deployments = [] } = applications.find(({ name }) => name === application) ?? {};
  const owner = deployments.find(({ name }) => name === deployment);
  if (!owner) return;
  for (const status of Object.keys(counts) as (keyof typeof counts)[]) {
    counts[status] += owner.jobs?.[status] ?? 0;
  }
  owner.jobs = counts;
}
