import type { DeploymentStatus, ReplicaState } from '@troupe/protocol/control/status';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import type { Command } from 'commander';
import { AdminClient } from '../client/admin-client.js';
import { DrainWait, printDraining } from '../client/draining.js';
import { findDeployment } from '../client/find-deployment.js';
import { follow } from '../client/follow.js';
import { type ClientFlags, wholeNumber, withClientFlags, withExamples } from '../flags.js';

const MAX_REPLICAS = 10_000;
/** Replicas that have had no room, or have kept failing, for this long are not waited for. */
const STALL_PATIENCE_MS = 10_000;

interface ScaleFlags extends ClientFlags {
  min?: number;
  max?: number;
  wait: boolean;
}

export function addScale(program: Command): void {
  const command = program
    .command('scale')
    .description("set a deployment's replica count, or its autoscaling bounds")
    .argument('<deployment>', 'its name, or application/name')
    .argument('[count]', 'a fixed number of replicas', wholeNumber(0, MAX_REPLICAS))
    .option('--min <n>', 'autoscale, down to this many', wholeNumber(0, MAX_REPLICAS))
    .option('--max <n>', 'autoscale, up to this many', wholeNumber(1, MAX_REPLICAS))
    .option('--no-wait', 'return once the count is stored')
    .action(scale);
  withClientFlags(command);
  withExamples(command, 'troupe scale Scorer 4', 'troupe scale reviews/Scorer --min 0 --max 8');
}

async function scale(
  typed: string,
  count: number | undefined,
  flags: ScaleFlags,
  command: Command,
): Promise<void> {
  const { min, max } = flags;
  if ((count === undefined) === ((min ?? max) === undefined)) {
    command.error('Give either a count, or --min and --max.');
  }
  if (min !== undefined && max !== undefined && min > max) {
    command.error(`--min (${min}) is above --max (${max}).`);
  }
  const client = AdminClient.connect(flags);
  const { application, deployment } = findDeployment(await client.status(), typed);
  await client.scale(application, deployment, {
    replicas: count,
    minReplicas: min,
    maxReplicas: max,
  });
  console.log(
    `Scaling ${application}/${deployment}${count === undefined ? ' automatically' : ` to ${count}`}`,
  );
  if (!flags.wait) return;

  const drain = new DrainWait();
  let healthyAt = performance.now();
  const isDone = (status: DeploymentStatus | undefined): boolean => {
    if (!status) throw new OperatorError(`${deployment} has been deleted meanwhile.`);
    const { replicas, targetReplicas, message } = status;
    const failing =
      status.status === 'UNHEALTHY' && !replicas.some(({ state }) => state === 'STARTING');
    const inState = (wanted: ReplicaState): number =>
      replicas.filter(({ state }) => state === wanted).length;
    // A draining replica holds its resources, which as many pending ones may be waiting for.
    const awaitsRoom = inState('PENDING') > 0 && inState('PENDING') <= inState('STOPPING');
    if (awaitsRoom || (!failing && inState('PENDING') === 0)) {
      if (awaitsRoom || status.status !== 'UNHEALTHY') healthyAt = performance.now();
    } else if (performance.now() - healthyAt > STALL_PATIENCE_MS) {
      throw new OperatorError(`The count is stored, but ${deployment} cannot reach it. ${message}`);
    }
    if (inState('RUNNING') < targetReplicas) return false;
    if (replicas.length > targetReplicas && !drain.isOver()) return false;
    const noun = targetReplicas === 1 ? 'replica' : 'replicas';
    const ofCanary = replicas.filter(({ canary, state }) => canary && state === 'RUNNING').length;
    const note = ofCanary > 0 ? `, with the canary's ${ofCanary}` : '';
    console.log(`${deployment} has ${targetReplicas} ${noun}${note}`);
    printDraining([status]);
    return true;
  };
  await follow(
    client,
    application,
    (now) => isDone(now?.deployments.find(({ name }) => name === deployment)),
    deployment,
  );
}
