import type { DeploymentManifest } from '@troupe/protocol/control/manifest';
import { makeRelease, type ReleaseInput } from '../src/spec/make-release.js';

export function described(
  name: string,
  more: Partial<DeploymentManifest> = {},
): DeploymentManifest {
  const surface = { apis: [], hasCall: true, hasFetch: false };
  const methods = ['call', 'score'];
  return { name, options: {}, dependencies: [], methods, surface, batches: [], ...more };
}

/** The first deployment is the ingress. */
export function releaseOf(deployments: DeploymentManifest[], more: Partial<ReleaseInput> = {}) {
  return makeRelease({
    routePrefix: '/',
    source: { kind: 'snapshot', hash: 'a'.repeat(64), origin: '/project' },
    module: 'app.ts',
    args: {},
    manifest: { ingress: deployments[0]!.name, deployments },
    overrides: [],
    ...more,
  });
}
