import { randomBytes } from 'node:crypto';
import type { ClusterStatus } from '@troupe/protocol/control/status';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import type { Command } from 'commander';
import { AdminClient } from '../client/admin-client.js';
import { findDeployment } from '../client/find-deployment.js';
import { followRollout } from '../client/follow.js';
import { type ClientFlags, withClientFlags, withExamples } from '../flags.js';

interface Chosen {
  application: string;
  /** Absent for all of them. */
  deployment?: string;
}

export function addRestart(program: Command): void {
  const command = program
    .command('restart')
    .description('replace replicas as a rollout does, so that they read their secrets again')
    .argument('[deployment]', 'its name, application/name, or an application (default: everything)')
    .option('--no-wait', 'return once the restart is stored')
    .action(restart);
  withClientFlags(command);
  withExamples(command, 'troupe restart', 'troupe restart reviews/Scorer');
}

async function restart(
  typed: string | undefined,
  flags: ClientFlags & { wait: boolean },
): Promise<void> {
  const client = AdminClient.connect(flags);
  await client.requireUpgraded('restart replicas');
  const id = randomBytes(4).toString('hex');
  const releases = new Map<string, string>();
  const status = await client.status();
  const chosen = choose(status, typed);
  // The controller refuses an application with a canary. Asked first, it leaves the others alone.
  const hasCanary = ({ application }: Chosen): number =>
    Number(status.applications.some(({ name, canary }) => name === application && canary));
  for (const { application, deployment } of chosen.sort((a, b) => hasCanary(b) - hasCanary(a))) {
    releases.set(application, (await client.restart(application, deployment, id)).release);
    console.log(`${application}: restarting ${deployment ?? 'every deployment'}`);
  }
  if (!flags.wait) return;

  const failures: string[] = [];
  for (const [application, release] of releases) {
    await followRollout(client, application, release).catch((error: unknown) => {
      if (!(error instanceof OperatorError)) throw error;
      failures.push(error.message);
    });
  }
  if (failures.length > 0) throw new OperatorError(failures.join('\n'));
}

/** Where a deployment and an application share a name, `name/` is the application. */
function choose(status: ClusterStatus, typed: string | undefined): Chosen[] {
  const applications = status.applications.filter((each) => each.status !== 'DELETING');
  if (applications.length === 0) throw new OperatorError('Nothing is deployed.');
  if (typed === undefined) return applications.map(({ name }) => ({ application: name }));
  const isDeployment = applications.some(({ deployments }) =>
    deployments.some(({ name }) => name === typed),
  );
  const whole = applications.find(({ name }) => name === typed.replace(/\/$/, ''));
  return [whole && !isDeployment ? { application: whole.name } : findDeployment(status, typed)];
}
