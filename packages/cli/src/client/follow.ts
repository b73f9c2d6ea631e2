import { setTimeout as sleep } from 'node:timers/promises';
import type { ApplicationStatus, DeploymentStatus } from '@troupe/protocol/control/status';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { plainText } from '@troupe/shared/log/format';
import { type AdminClient, ControllerUnavailable } from './admin-client.js';
import { DrainWait, printDraining } from './draining.js';

const POLL_MS = 100;
/** A controller that restarts takes up the change again, so it is worth waiting for. */
const OUTAGE_PATIENCE_MS = 30_000;

/** Polls an application until `isDone`, printing each deployment's progress as it changes. */
export async function follow(
  client: AdminClient,
  name: string,
  isDone: (application: ApplicationStatus | undefined) => boolean,
  only?: string,
): Promise<void> {
  const printed = new Map<string, string>();
  let lastAnswerAt = performance.now();
  for (; ; await sleep(POLL_MS)) {
    const status = await client.status().catch((error: unknown) => {
      const patient = performance.now() - lastAnswerAt < OUTAGE_PATIENCE_MS;
      if (!(patient && error instanceof ControllerUnavailable)) throw error;
    });
    if (!status) continue;
    lastAnswerAt = performance.now();
    const application = status.applications.find((candidate) => candidate.name === name);
    if (isDone(application)) return;
    for (const deployment of application?.deployments ?? []) {
      const line = `  ${deployment.name}: ${progressOf(deployment)}`;
      if ((only ?? deployment.name) !== deployment.name || printed.get(deployment.name) === line)
        continue;
      printed.set(deployment.name, line);
      console.log(plainText(line));
    }
  }
}

function progressOf({ replicas, targetReplicas }: DeploymentStatus): string {
  const counts = (['RUNNING', 'STARTING', 'PENDING', 'STOPPING'] as const).flatMap((state) => {
    const count = replicas.filter((replica) => replica.state === state).length;
    return count > 0 ? [`${count} ${state.toLowerCase()}`] : [];
  });
  const busy = replicas.find(({ state, message }) => message && state !== 'STOPPING');
  return `${counts.join(', ') || 'no replicas'} (target ${targetReplicas}). ${busy?.message ?? ''}`.trim();
}

/** Throws if the release has failed, or is no longer the one that is wanted. */
export function requireOnCourse(
  application: ApplicationStatus | undefined,
  name: string,
  release: string,
): ApplicationStatus {
  if (!application || application.status === 'DELETING') {
    throw new OperatorError(`${name} was deleted during the rollout.`);
  }
  const { status, message, targetRelease } = application;
  if (targetRelease !== release) {
    throw new OperatorError(`Release ${release} of ${name} was superseded by ${targetRelease}.`);
  }
  if (status === 'DEPLOY_FAILED') throw new OperatorError(`${name}: ${message}`);
  return application;
}

/** Resolves when the release serves and those that it replaces have gone or had their time. */
export async function followRollout(
  client: AdminClient,
  name: string,
  release: string,
): Promise<void> {
  const drain = new DrainWait();
  await follow(client, name, (found) => {
    const application = requireOnCourse(found, name, release);
    const { status, message, deployments } = application;
    const changing = ({ status, targetReplicas, replicas }: DeploymentStatus): boolean =>
      status === 'UPDATING' || (status === 'DOWNSCALING' && replicas.length > targetReplicas);
    if (status === 'DEPLOYING') return false;
    if (deployments.some(changing) && !drain.isOver()) return false;
    if (status === 'UNHEALTHY') throw new OperatorError(`${name} is unhealthy. ${message}`);
    console.log(`${name}: release ${release} is serving at ${application.routePrefix}`);
    printDraining(deployments);
    return true;
  });
}
