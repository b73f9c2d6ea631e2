// Each way in which an application's record can change, as a pure function.
import type {
  ApplicationRecord,
  DeploymentSpec,
  Release,
} from '@troupe/protocol/control/application';
import type { ScaleRequest } from '@troupe/protocol/control/status';
import { scaledCount } from '@troupe/release/spec/count';
import { offerNames } from '@troupe/release/spec/suggest';
import { ServeError } from '@troupe/shared/errors/serve-error';
import { countOf, sameCount } from '../decide/world.js';
import { isSameRollout, keepingRestarts, withRestarts } from './restarts.js';

/** With the current one, five releases are kept. */
const MAX_HISTORY = 4;

export function emptyRecord(name: string): ApplicationRecord {
  return { name, version: 0, history: [], scales: {} };
}

export function withRelease(record: ApplicationRecord, release: Release): ApplicationRecord {
  return rollingOut(record, keepingRestarts(release, record));
}

/**
 * Replaces the replicas of one deployment, or of all. During a rollout they are the new release's,
 * and where the only release has failed, that is tried again. Repeating an `id` changes nothing.
 */
export function restarted(
  record: ApplicationRecord,
  deployment: string | undefined,
  id: string,
): ApplicationRecord {
  const release = record.next ?? record.current ?? record.failed?.release;
  if (!release) throw new ServeError(409, `${record.name} has no release that runs.`);
  if (deployment !== undefined) findSpec(record, release.deployments, deployment);
  const idOf = (name: string): string | undefined =>
    name === (deployment ?? name) ? id : undefined;
  return rollingOut(record, withRestarts(release, idOf));
}

function rollingOut(record: ApplicationRecord, release: Release): ApplicationRecord {
  const { next: _next, failed: _failed, removal, ...kept } = record;
  if (removal && removal !== 'deleted') {
    throw new ServeError(409, `${record.name} is still being deleted. Try again when it has gone.`);
  }
  return isSameRollout(release, record.current) ? kept : { ...kept, next: release };
}

export function promoted(record: ApplicationRecord, releaseId: string): ApplicationRecord {
  const { current, next, ...kept } = record;
  if (next?.id !== releaseId) return record;
  const history = [...(current ? [current] : []), ...record.history]
    .filter(({ id }) => id !== next.id)
    .slice(0, MAX_HISTORY);
  const scales = Object.entries(record.scales).filter(([name, { replaces }]) =>
    next.deployments.some((spec) => spec.name === name && sameCount(spec.count, replaces)),
  );
  return { ...kept, current: next, history, scales: Object.fromEntries(scales) };
}

export function failed(
  record: ApplicationRecord,
  failure: { release: string; deployment: string; message: string },
): ApplicationRecord {
  const { next, ...kept } = record;
  if (next?.id !== failure.release) return record;
  return {
    ...kept,
    failed: { release: next, deployment: failure.deployment, message: failure.message },
  };
}

/** After a rollout that failed or is under way, "back" is the release that is still serving. */
export function rollbackTarget(record: ApplicationRecord, releaseId?: string): Release {
  const { name, current, next, failed, history } = record;
  const candidates = current && (next || failed || releaseId) ? [current, ...history] : history;
  const release = candidates.find(({ id }) => releaseId === undefined || id === releaseId);
  if (release) return release;
  if (releaseId === undefined) throw new ServeError(409, `${name} has no earlier release.`);
  const kept = candidates.map(({ id }) => id).join(', ') || 'none';
  throw new ServeError(404, `${name} has no release ${releaseId}. It has: ${kept}.`);
}

export function scaled(
  record: ApplicationRecord,
  deployment: string,
  request: ScaleRequest,
): ApplicationRecord {
  const specs = [record.next, record.current].flatMap((release) => release?.deployments ?? []);
  if (specs.length === 0) throw new ServeError(409, `${record.name} has no release that runs.`);
  const spec = findSpec(record, specs, deployment);
  const count = scaledCount(countOf(record, spec), request, spec.maxOngoingRequests);
  return { ...record, scales: { ...record.scales, [deployment]: { count, replaces: spec.count } } };
}

function findSpec(
  record: ApplicationRecord,
  specs: readonly DeploymentSpec[],
  deployment: string,
): DeploymentSpec {
  const spec = specs.find(({ name }) => name === deployment);
  if (spec) return spec;
  const offer = offerNames(deployment, [...new Set(specs.map(({ name }) => name))], 'deployments');
  throw new ServeError(404, `${record.name} has no deployment "${deployment}". ${offer}`);
}

export function removing(record: ApplicationRecord, purge: boolean): ApplicationRecord {
  return { ...record, removal: purge || record.removal === 'purging' ? 'purging' : 'deleting' };
}

export function removed({ name, version, initial }: ApplicationRecord): ApplicationRecord {
  return { ...emptyRecord(name), version, removal: 'deleted', ...(initial && { initial }) };
}

export function releasesOf({ current, next, failed, history }: ApplicationRecord): Release[] {
  return [current, next, failed?.release, ...history].filter((release) => release !== undefined);
}
