// Each way in which an application's record can change, as a pure function.
import {
  type ApplicationRecord,
  type DeploymentSpec,
  type Release,
  wantedReleases,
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

/** The release of a canary is promoted. Any other ends the canary. */
export function withRelease(record: ApplicationRecord, release: Release): ApplicationRecord {
  const { canary, next: _next, ...settled } = record;
  if (!canary) return rollingOut(record, keepingRestarts(release, record));
  if (canary.release.id !== release.id) return withRelease(settled, release);
  const { auto: _auto, ...unjudged } = canary;
  return { ...rollingOut(settled, canary.release), canary: unjudged };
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
  if (record.canary) {
    const advice = 'Promote it or roll it back, and then restart.';
    throw new ServeError(409, `${record.name} has a canary. ${advice}`);
  }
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
  const { current, next, canary: _canary, ...kept } = record;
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
  const { next, canary, ...kept } = record;
  const release = next ?? canary?.release;
  if (release?.id !== failure.release) return record;
  return { ...kept, failed: { release, deployment: failure.deployment, message: failure.message } };
}

/** During a rollout or a canary, and after one that failed, "back" is the serving release. */
export function rollbackTarget(record: ApplicationRecord, releaseId?: string): Release {
  const { name, current, next, canary, failed, history } = record;
  const candidates =
    current && (next || canary || failed || releaseId) ? [current, ...history] : history;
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
  // The count is for the release that will serve: the next one, but not a mere canary.
  const releases = record.next ? wantedReleases(record).reverse() : wantedReleases(record);
  const specs = releases.flatMap(({ deployments }) => deployments);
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

export function releasesOf(record: ApplicationRecord): Release[] {
  const { failed, history } = record;
  return [...wantedReleases(record), ...(failed ? [failed.release] : []), ...history];
}
