import type { Capability } from '../version.js';

interface FeatureRule {
  /** What users call it, as the object of "cannot run". */
  title: string;
  /** The members that have a part in it. */
  roles: readonly ('agent' | 'proxy')[];
}

/**
 * What a deployment may use that an earlier Troupe would get wrong in silence, such as by serving
 * without its middleware. Such a deployment is kept away from members that lack the capability.
 */
export const FEATURES = {
  middleware: { title: 'middleware', roles: ['agent', 'proxy'] },
  'env-references': { title: 'fromEnv and fromFile', roles: ['agent'] },
  workspaces: { title: 'a release with files outside its package', roles: ['agent'] },
  jobs: { title: 'jobs', roles: ['agent', 'proxy'] },
  'open-io': { title: 'open io schemas or integer columns', roles: ['agent', 'proxy'] },
  'error-templates': { title: 'troupe-serve/openai', roles: ['agent', 'proxy'] },
  'input-streams': { title: 'io.stream()', roles: ['agent', 'proxy'] },
} as const satisfies { [Name in Capability]?: FeatureRule };

export type Feature = keyof typeof FEATURES;
