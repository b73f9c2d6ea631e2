import type { ApplicationRecord } from '@troupe/protocol/control/application';
import type { Canary } from '@troupe/protocol/control/canary';
import type { CanaryStatus } from '@troupe/protocol/control/status';
import type { Wait } from '../reconcile.js';
import { isRunning, type Observed, ofRevision, type Replica, revisionKey } from '../world.js';
import { figuresOf } from './figures.js';
import { evidenceFor, verdictOn } from './progress.js';
import { canarySpecs, canaryTarget } from './replicas.js';

const NO_ROOM_ADVICE =
  "A canary does not take the serving release's room: `troupe promote` replaces that in place, " +
  'and `troupe rollback` ends the canary.';

export function describeCanary(
  record: ApplicationRecord,
  replicas: readonly Replica[],
  waits: readonly Wait[],
  world: Observed,
): CanaryStatus | undefined {
  const { name, canary, removal } = record;
  if (!canary || removal) return undefined;
  const { release, percent = 0, targetPercent, auto } = canary;
  const evidence = evidenceFor(name, canary, world);
  return {
    release: release.id,
    percent,
    message: explain(record, canary, replicas, waits, world),
    targetPercent,
    ...(auto && { steps: auto.shares }),
    figures: { serving: figuresOf(evidence.serving), canary: figuresOf(evidence.canary) },
  };
}

function explain(
  record: ApplicationRecord,
  { release, percent, targetPercent }: Canary,
  replicas: readonly Replica[],
  waits: readonly Wait[],
  world: Observed,
): string {
  if (record.next) return 'It is being promoted.';
  const specs = canarySpecs(release, record.current);
  if (specs.length === 0) return 'Its ingress is an actor, so it gets no request until promotion.';
  const crowded = waits.find(({ noRoom, forCanary }) => noRoom && forCanary);
  if (crowded) return `${crowded.deployment} has no room. ${crowded.reason} ${NO_ROOM_ADVICE}`;
  if (percent !== targetPercent) return `Starting replicas for a share of ${targetPercent}%.`;

  const down = specs.find(
    (spec) => canaryTarget(record, spec, world) > 0 && !ofRevision(replicas, spec).some(isRunning),
  );
  if (down) {
    const cause = world.troubles.get(revisionKey(record.name, down))?.message.split('\n')[0] ?? '';
    return `${down.name} has no replica, so the serving release takes its requests. ${cause}`.trim();
  }
  const verdict = verdictOn(record, world);
  if (!verdict) return 'Waiting for `troupe promote` or `troupe rollback`.';
  return verdict.outcome === 'pass' ? `It has passed this step. ${verdict.reason}` : verdict.reason;
}
