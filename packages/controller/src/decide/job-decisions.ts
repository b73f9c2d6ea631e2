import {
  type ApplicationRecord,
  type DeploymentSpec,
  type Release,
  wantedReleases,
} from '@troupe/protocol/control/application';
import type { Demand } from '@troupe/protocol/control/routes';
import type { JobCounts } from '@troupe/protocol/jobs/job';
import { jobField } from '@troupe/protocol/jobs/settings';
import { fieldOf, type JobField, queueOf } from '@troupe/store/jobs/job-record';
import type { QueueCounts } from '@troupe/store/jobs/job-store';
import { countOf } from './world.js';

function specWith(release: Release | undefined, field: JobField): DeploymentSpec | undefined {
  return release?.deployments.find(
    ({ name, jobs }) => name === field.deployment && jobField(jobs, field.method),
  );
}

/** The jobs of an application that is deleted or unknown wait for it, as its actors' state does. */
export function isFieldGone(field: JobField, records: readonly ApplicationRecord[]): boolean {
  const record = records.find(({ name }) => name === field.application);
  if (!record?.current || record.removal) return false;
  return !wantedReleases(record).some((release) => specWith(release, field));
}

export function isBeingPurged(field: JobField, records: readonly ApplicationRecord[]): boolean {
  return records.some(({ name, removal }) => name === field.application && removal === 'purging');
}

/**
 * Due and running jobs, as the autoscaler counts requests. A replica is full with `maxConcurrent`
 * jobs, so that many weigh as much as its `targetOngoingRequests`.
 */
export function jobDemand(
  counts: readonly QueueCounts[],
  records: readonly ApplicationRecord[],
): Demand[] {
  return counts.flatMap(({ queue, due, running }) => {
    const field = fieldOf(queue);
    const record = records.find(({ name }) => name === field.application);
    const spec = specWith(record?.current, field);
    const count = record && spec && countOf(record, spec);
    const settings = jobField(spec?.jobs, field.method);
    if (typeof count !== 'object' || !settings || due + running === 0) return [];
    const average = ((due + running) * count.targetOngoingRequests) / settings.maxConcurrent;
    return [{ application: field.application, deployment: field.deployment, average, queued: due }];
  });
}

/** A field that a serving release has is listed even when it has no jobs. */
export function countsByField(
  counts: readonly QueueCounts[],
  records: readonly ApplicationRecord[],
): JobCounts[] {
  const none = { queued: 0, scheduled: 0, running: 0, succeeded: 0, failed: 0, cancelled: 0 };
  const byQueue = new Map<string, JobCounts>();
  for (const { name: application, current } of records) {
    for (const { name: deployment, jobs = {} } of current?.deployments ?? []) {
      for (const method of Object.keys(jobs)) {
        const field = { application, deployment, method };
        byQueue.set(queueOf(field), { ...field, ...none });
      }
    }
  }
  for (const { queue, due, hasExpired: _, ...stored } of counts) {
    byQueue.set(queue, {
      ...fieldOf(queue),
      ...stored,
      queued: due,
      scheduled: stored.queued - due,
    });
  }
  return [...byQueue.keys()].sort().map((queue) => byQueue.get(queue) as JobCounts);
}
