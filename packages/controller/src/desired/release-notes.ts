import type { ApplicationRecord, Provenance } from '@troupe/protocol/control/application';
import type { ReleaseRole, ReleaseSummary } from '@troupe/protocol/control/status';
import { releasesOf } from './changes.js';

/**
 * Notes where a release that was just deployed came from, and forgets releases that are not kept.
 * A deploy that changes nothing leaves the time and the commit, and may still give a message.
 */
export function noted(
  record: ApplicationRecord,
  id: string,
  { message, ...source }: Provenance,
  time: number,
): ApplicationRecord {
  const before = record.notes?.[id];
  const unchanged = record.current?.id === id ? before : undefined;
  const words = message ?? before?.message;
  const note = { ...(unchanged ?? { time, ...source }), ...(words && { message: words }) };
  const kept = Object.entries(record.notes ?? {}).filter(([other]) =>
    releasesOf(record).some((release) => release.id === other),
  );
  return { ...record, notes: { ...Object.fromEntries(kept), [id]: note } };
}

/** What is on its way comes first, then the serving release, then those that served before it. */
export function listReleases(record: ApplicationRecord): ReleaseSummary[] {
  const { current, next, canary, failed, history, notes } = record;
  const roles = new Map<string, ReleaseRole>();
  const add = (id: string | undefined, role: ReleaseRole): void => {
    // A restart rolls out the serving release, and a rollback an earlier one.
    if (id && !roles.has(id) && (id !== current?.id || role === 'serving')) roles.set(id, role);
  };
  add(next?.id, 'deploying');
  add(canary?.release.id, 'canary');
  add(failed?.release.id, 'failed');
  add(current?.id, 'serving');
  for (const { id } of history) add(id, 'earlier');
  return [...roles].map(([id, role]) => {
    const { time, commit = null, dirty = false, message = null } = notes?.[id] ?? {};
    return { id, role, time: time ? new Date(time).toISOString() : null, commit, dirty, message };
  });
}
