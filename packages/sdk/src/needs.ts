import type { Feature } from '@troupe/protocol/control/features';

// On a global, because each entry point is a bundle with its own copy of this module.
const NEEDS = Symbol.for('troupe.needs');
const globals = globalThis as { [NEEDS]?: Set<Feature> };

/**
 * For an entry point that an earlier Troupe lacks to call as it loads. Every replica imports the
 * whole application, so all its deployments need the feature, and not only the one that uses it.
 */
export function declareNeed(feature: Feature): void {
  globals[NEEDS] ??= new Set();
  globals[NEEDS].add(feature);
}

export function declaredNeeds(): Feature[] {
  return [...(globals[NEEDS] ?? [])];
}
