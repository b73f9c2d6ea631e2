import type { DeploymentStatus } from '@troupe/protocol/control/status';
import { plainText } from '@troupe/shared/log/format';

/** A replica may drain for ten minutes, which is too long to hold up a person or a script. */
const DRAIN_PATIENCE_MS = 20_000;

/** A command's wait for old replicas to go, once the new ones are doing their work. */
export class DrainWait {
  #beganAt: number | undefined;

  /** The wait begins with the first call. */
  isOver(): boolean {
    this.#beganAt ??= performance.now();
    return performance.now() - this.#beganAt >= DRAIN_PATIENCE_MS;
  }
}

/** Says which old replicas are still there, if any are. */
export function printDraining(deployments: readonly DeploymentStatus[]): void {
  const draining = deployments.flatMap(({ name, replicas, targetReplicas }) => {
    const stopping = replicas.filter(({ state }) => state === 'STOPPING');
    // An old replica stays RUNNING until the old replicas that could call it have gone.
    const kept = replicas.length - stopping.length - targetReplicas;
    return [
      ...stopping.map(({ id, ongoing }) => `${id} (${ongoing} ongoing)`),
      ...(kept > 0 ? [`${kept} of ${name} (kept for its callers)`] : []),
    ];
  });
  if (draining.length === 0) return;
  console.log(plainText(`Still draining: ${draining.join(', ')}. See \`troupe status\`.`));
}
