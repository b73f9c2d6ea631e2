import type {
  ApplicationRecord,
  DeploymentSpec,
  Release,
} from '@troupe/protocol/control/application';
import { countOf, type Observed, specIn, targetOf } from '../world.js';

/**
 * The deployments of which a canary has replicas of its own. An actor that the serving release has
 * too stays there, so that a key has one home, and so does whatever only such an actor calls.
 */
export function canarySpecs(release: Release, serving: Release | undefined): DeploymentSpec[] {
  const reached = new Set([release.ingress]);
  const specs: DeploymentSpec[] = [];
  for (const name of reached) {
    const spec = specIn(release, name);
    if (!spec || (spec.actor && specIn(serving, name)?.actor)) continue;
    specs.push(spec);
    for (const dependency of spec.dependencies) reached.add(dependency);
  }
  return specs;
}

/** The canary's share of the replicas, and at least one. They come on top of the serving ones. */
export function canaryTarget(
  record: ApplicationRecord,
  spec: DeploymentSpec,
  world: Observed,
): number {
  const count = countOf(record, spec);
  if (count === 0) return 0;
  // The autoscaler sees the demand of both sides, unless the canary alone has the deployment.
  const isSized = typeof count === 'object' && !specIn(record.current, spec.name);
  const percent = isSized ? 100 : (record.canary?.targetPercent ?? 0);
  return Math.max(1, Math.ceil((targetOf(record, spec, world) * percent) / 100));
}
