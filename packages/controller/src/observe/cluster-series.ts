import type { ClusterStatus, ReplicaState } from '@troupe/protocol/control/status';
import { METRICS } from '@troupe/shared/metrics/catalogue';
import type { Definition, Labels, Series } from '@troupe/shared/metrics/series';
import { sumDemand } from '../cluster/autoscaler.js';
import type { Fleet } from '../cluster/fleet.js';
import type { Members } from '../cluster/members.js';
import { deploymentKey } from '../decide/world.js';
import { releasesOf } from '../desired/changes.js';
import type { Records } from '../desired/records.js';
import type { JobKeeper } from '../jobs/job-keeper.js';

const STATES: readonly ReplicaState[] = ['PENDING', 'STARTING', 'RUNNING', 'STOPPING'];

interface Sources {
  fleet: Fleet;
  members: Members;
  jobs: JobKeeper;
  records: Records;
}

/** A canary that was rolled back keeps its note, and so its series, until the next deploy. */
function isOfForgottenRelease({ name, labels }: Series, records: Records): boolean {
  if (name !== METRICS.releaseRequests.name && name !== METRICS.releaseDuration.name) return false;
  const { application = '', release = '' } = labels;
  const record = records.get(application);
  return (
    !record || !(record.notes?.[release] || releasesOf(record).some(({ id }) => id === release))
  );
}

/** The series of every member and deployment. Gauges come from live tables, so none can drift. */
export function clusterSeries(
  { fleet, members, jobs, records }: Sources,
  status: ClusterStatus,
): Series[] {
  members.totals.remove(
    (one) =>
      ('replica' in one.labels && !fleet.replicas.has(one.labels.replica as string)) ||
      isOfForgottenRelease(one, records),
  );
  const series = members.totals.all();
  const add = (definition: Definition, labels: Labels, value: number): void => {
    series.push({ ...definition, labels, values: [value] });
  };

  const demand = sumDemand(members.all);
  for (const { name: application, deployments } of status.applications) {
    for (const { name: deployment, targetReplicas, replicas } of deployments) {
      const labels = { application, deployment };
      const reports = replicas.flatMap(({ id }) => fleet.replicas.get(id)?.report ?? []);
      const inRouters = demand.get(deploymentKey(application, deployment))?.queued ?? 0;
      add(METRICS.targetReplicas, labels, targetReplicas);
      add(
        METRICS.ongoing,
        labels,
        reports.reduce((sum, { ongoing }) => sum + ongoing, 0),
      );
      add(
        METRICS.queued,
        labels,
        reports.reduce((sum, { waiting }) => sum + waiting, inRouters),
      );
      for (const state of STATES) {
        const count = replicas.filter((replica) => replica.state === state).length;
        add(METRICS.replicas, { ...labels, state }, count);
      }
      for (const { id: replica, usage } of reports) {
        if (!usage) continue;
        add(METRICS.memory, { ...labels, replica }, usage.memoryBytes);
        add(METRICS.cpu, { ...labels, replica }, usage.cpuSeconds);
        add(METRICS.loopDelay, { ...labels, replica }, usage.eventLoopDelaySeconds);
      }
    }
  }
  for (const { application, deployment, method, ...counts } of jobs.fields) {
    for (const status of ['queued', 'scheduled', 'running'] as const) {
      add(METRICS.jobs, { application, deployment, method, status }, counts[status]);
    }
  }
  return series;
}
