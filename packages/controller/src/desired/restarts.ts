// A restart is a rollout of the same release, in which some deployments have a new revision. The
// release keeps its id, so history is untouched, and every member sees only an ordinary rollout.
import type {
  ApplicationRecord,
  DeploymentSpec,
  Release,
} from '@troupe/protocol/control/application';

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
  return withRestarts(release, (deployment) => {
    const spec = running.find(({ name }) => name === deployment);
    return spec && restartOf(spec);
  });
}

/** Whether going from one to the other would change nothing, and replace no replica. */
export function isSameRollout(a: Release, b: Release | undefined): boolean {
  return (
    a.id === b?.id &&
    a.deployments.every(({ revision }, at) => revision === b.deployments[at]?.revision)
  );
}
