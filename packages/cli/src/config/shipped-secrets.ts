import { existsSync, realpathSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Release } from '@troupe/protocol/control/application';
import type { Snapshot } from '@troupe/release/snapshot/take-snapshot';
import { OperatorError } from '@troupe/shared/errors/operator-error';

/** The files that a release's `fromFile` references name. */
export function secretFilesOf({ deployments }: Release): string[] {
  return deployments
    .flatMap(({ env }) => Object.values(env))
    .flatMap((value) => (typeof value === 'object' && 'fromFile' in value ? value.fromFile : []));
}

/** A file of secrets that lies in the project would reach the store along with the code. */
export function refuseShippedSecrets(paths: readonly string[], snapshot: Snapshot): void {
  const candidates = paths.flatMap((path) => [resolve(path), resolve(snapshot.folder, path)]);
  const secret = new Set(candidates.filter(existsSync).map((path) => realpathSync(path)));
  const shipped = snapshot.files.find(({ path }) => secret.has(snapshot.locate(path)));
  if (!shipped) return;
  throw new OperatorError(
    `${shipped.path} holds a secret, and would be stored with the release. Move it out of the ` +
      'project, or list it in .troupeignore. Nothing was deployed.',
  );
}
