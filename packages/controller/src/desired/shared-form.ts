// A controller of Troupe 0.1 may lead at any time, and knows no canaries. So in the store and on
// agents, a canary's release is also the record's `failed` one. That controller then drains its
// replicas, keeps its files and says why. Any rollout that it begins clears `failed`, which tells
// a later leader that the canary is over.
import type { ApplicationRecord } from '@troupe/protocol/control/application';

/** It is stored, and recognised by its words, so they cannot change. */
const SUSPENDED =
  'It is a canary, which this controller is too old to run. It resumes under an upgraded ' +
  'controller, unless you deploy or roll back first.';

export function toSharedForm(record: ApplicationRecord): ApplicationRecord {
  const { canary, next } = record;
  if (!canary || next) return record;
  return { ...record, failed: { release: canary.release, deployment: '', message: SUSPENDED } };
}

export function fromSharedForm(shared: ApplicationRecord): ApplicationRecord {
  const { canary, ...withoutCanary } = shared;
  if (!canary || shared.next?.id === canary.release.id) return shared;
  const { failed, ...withoutFailure } = shared;
  return failed?.message === SUSPENDED ? withoutFailure : withoutCanary;
}
