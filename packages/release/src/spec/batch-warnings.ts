import type { DeploymentSpec } from '@troupe/protocol/control/application';
import type { Manifest } from '@troupe/protocol/control/manifest';

function capacityOf({ count, maxOngoingRequests }: DeploymentSpec): number {
  return maxOngoingRequests * (typeof count === 'number' ? count : count.maxReplicas);
}

/** Batches that a cap, their deployment's own or its callers', keeps from filling. */
export function batchWarnings(manifest: Manifest, specs: readonly DeploymentSpec[]): string[] {
  return specs.flatMap(({ name, maxOngoingRequests }) => {
    const { batches = [] } = manifest.deployments.find((found) => found.name === name) ?? {};
    const callers = specs.filter(({ dependencies }) => dependencies.includes(name));
    const supply = callers.reduce((sum, caller) => sum + capacityOf(caller), 0);
    // Where `sizeOf` counts rows or tokens, a single request may fill a batch.
    return batches
      .filter(({ countsRequests }) => countsRequests)
      .flatMap(({ method, maxSize }) => {
        const batch = `${name}.${method} takes batches of ${maxSize}`;
        if (maxOngoingRequests < maxSize) {
          return (
            `${batch}, but its maxOngoingRequests is ${maxOngoingRequests}, so a batch can ` +
            `never fill. Raise maxOngoingRequests to ${2 * maxSize}, or lower maxSize.`
          );
        }
        if (name === manifest.ingress || supply === 0 || supply >= maxSize) return [];
        const names = callers.map((caller) => caller.name).join(', ');
        return (
          `${batch}, but only ${supply} requests run at once in ${names}, so a batch fills ` +
          'only if each makes several calls. Raise maxOngoingRequests there.'
        );
      });
  });
}
