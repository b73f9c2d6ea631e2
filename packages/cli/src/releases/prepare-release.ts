import type { Release, Source } from '@troupe/protocol/control/application';
import type { Feature } from '@troupe/protocol/control/features';
import type { Target } from '../config/target.js';
import { readManifest } from './read-manifest.js';

export interface Prepared {
  name: string;
  release: Release;
  warnings: string[];
}

export async function prepareRelease(
  target: Target,
  source: Source,
  uses: Feature[] = [],
): Promise<Prepared> {
  const [manifest, { makeRelease }] = await Promise.all([
    readManifest(target),
    import('@troupe/release/spec/make-release'),
  ]);
  return { name: target.name, ...makeRelease({ ...target, source, manifest, uses }) };
}

/** Releases that run the files where they are. A new `stamp` restarts their replicas. */
export function prepareInPlace(targets: readonly Target[], stamp = ''): Promise<Prepared[]> {
  return Promise.all(
    targets.map((target) =>
      prepareRelease(target, { kind: 'folder', path: target.projectFolder, stamp }),
    ),
  );
}
