// Each way in which a canary changes an application's record, as a pure function.
import type { ApplicationRecord, Release } from '@troupe/protocol/control/application';
import { type Canary, type CanaryPlan, DEFAULT_RULES } from '@troupe/protocol/control/canary';
import { ServeError } from '@troupe/shared/errors/serve-error';
import { canarySpecs } from '../decide/canary/replicas.js';
import { withRelease } from './changes.js';
import { apartFrom, keepingRestarts } from './restarts.js';

function refusal(reason: string): ServeError {
  return new ServeError(409, `${reason} Nothing changed.`);
}

/** It takes the place of any other canary. The serving release itself only ends that one. */
export function withCanary(
  record: ApplicationRecord,
  release: Release,
  { shares, auto }: CanaryPlan,
): ApplicationRecord {
  const { failed: _failed, ...kept } = record;
  const { name, current, next, canary, removal, version } = record;
  if (!current || removal) {
    throw refusal(
      `${name} has no serving release for a canary to run beside. Deploy it without --canary.`,
    );
  }
  if (next) {
    throw refusal(`${name} is rolling out release ${next.id}. Wait for that, or roll it back.`);
  }
  if (release.id === current.id) return withRelease(record, release);
  if (release.routePrefix !== current.routePrefix) {
    throw refusal(
      `A canary shares the serving release's route prefix, ${current.routePrefix}, and cannot ` +
        `move to ${release.routePrefix}. Change that in a deploy of its own.`,
    );
  }
  if (auto && canarySpecs(release, current).length === 0) {
    throw refusal(
      `The ingress of ${name} is an actor, and actors stay on the serving release, so --auto ` +
        'would have no request to judge.',
    );
  }
  const running =
    canary?.release.id === release.id
      ? canary
      : { run: version, release: apartFrom(current, keepingRestarts(release, record)) };
  const planned = aimedAt(running, shares[0] as number);
  return {
    ...kept,
    canary: auto ? { ...planned, auto: { ...DEFAULT_RULES, ...auto, shares } } : planned,
  };
}

/** Whoever sets the share takes over from the controller's judgement. */
export function withShare(record: ApplicationRecord, percent: number): ApplicationRecord {
  const canary = canaryOf(record);
  if (record.next) throw refusal(`Release ${canary.release.id} is being promoted already.`);
  return { ...record, canary: aimedAt(canary, percent) };
}

/** The rollout starts from the canary's replicas, which keep their share until it is complete. */
export function promoting(record: ApplicationRecord): ApplicationRecord {
  return withRelease(record, canaryOf(record).release);
}

/** Gives the canary the share that it waited for or, if it has that, begins its next step. */
export function advanced(record: ApplicationRecord): ApplicationRecord {
  const canary = canaryOf(record);
  const { percent, targetPercent, auto } = canary;
  if (percent !== targetPercent)
    return { ...record, canary: { ...canary, percent: targetPercent } };
  // At 100% there would be nothing left to compare with.
  const share = auto?.shares.find((one) => one > percent && one < 100);
  if (share === undefined) return promoting(record);
  return { ...record, canary: { ...canary, targetPercent: share } };
}

export function canaryOf({ name, canary, removal }: ApplicationRecord): Canary {
  if (canary && !removal) return canary;
  throw new ServeError(409, `${name} has no canary. Start one with \`troupe deploy --canary 10\`.`);
}

/** A lower share needs no more replicas, so it holds at once. */
function aimedAt(
  { run, release, percent }: Pick<Canary, 'run' | 'release' | 'percent'>,
  targetPercent: number,
): Canary {
  const canary = { run, release, targetPercent };
  return percent === undefined ? canary : { ...canary, percent: Math.min(percent, targetPercent) };
}
