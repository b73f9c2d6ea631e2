// A restart is a rollout of the same release, in which some deployments have a new revision. The
// release keeps its id, so history is untouched, and every member sees only an ordinary rollout.
import type {
  ApplicationRecord,
  DeploymentSpec,
  Release,
} from '@troupe/protocol/control/application';
import { shortHash } from '@troupe/shared/bytes/hash';

/** Comes between a revision's hash and the id of the deployment's latest restart. */
const SEPARATOR = '+';

function restartOf({ revision }: DeploymentSpec): string | undefined {
  return revision.split(SEPARATOR)[1];
}

/** `idOf` gives a deployment's latest restart, or nothing to leave the deployment as it is. */
export function withRestarts(
  release: Release,
  idOf: (deployment: string) => string | undefined,
): Release {
  const deployments = release.deployments.map((spec) => {
    const id = idOf(spec.name);
    const [hash] = spec.revision.split(SEPARATOR);
    return id === undefined ? spec : { ...spec, revision: `${hash}${SEPARATOR}${id}` };
  });
  return { ...release, deployments };
}

/** Without this, the deploy after a restart would replace replicas in which it changes nothing. */
export function keepingRestarts(release: Release, { next, current }: ApplicationRecord): Release {
  const running = [next, current].flatMap((one) => one?.deployments ?? []);
  const { build } = [next, current].find((one) => one && hasSameCode(one, release)) ?? release;
  return withRestarts(withBuildId(release, build.id), (deployment) => {
    const spec = running.find(({ name }) => name === deployment);
    return spec && restartOf(spec);
  });
}

/**
 * A canary that changes only settings would share the serving release's replicas, and their routes.
 * So it counts as restarted, and as another build.
 */
export function apartFrom(serving: Release, canary: Release): Release {
  if (!hasSameCode(serving, canary)) return canary;
  const id = shortHash([canary.id, serving.build.id, serving.deployments.map(restartOf)]);
  return withRestarts(withBuildId(canary, `${codeOf(canary)}${SEPARATOR}${id}`), () => id);
}

function codeOf({ build }: Release): string | undefined {
  return build.id.split(SEPARATOR)[0];
}

function hasSameCode(a: Release, b: Release): boolean {
  return codeOf(a) === codeOf(b);
}

function withBuildId(release: Release, id: string): Release {
  return { ...release, build: { ...release.build, id } };
}

/** Whether going from one to the other would change nothing, and replace no replica. */
export function isSameRollout(a: Release, b: Release | undefined): boolean {
  return (
    a.id === b?.id &&
    a.deployments.every(({ revision }, at) => revision === b.deployments[at]?.revision)
  );
}
