import { setTimeout as sleep } from 'node:timers/promises';
import type { Election } from '@troupe/controller/election/election';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import type { Logger } from '@troupe/shared/log/logger';
import type { Prepared } from './prepare-release.js';

const POLL_MS = 20;

/**
 * Makes these the applications of a controller in this process. Resolves once they all serve, and
 * rejects with the cause if one cannot start.
 */
export async function serveInPlace(
  election: Election,
  applications: readonly Prepared[],
  log: Logger,
): Promise<void> {
  const { leader } = election;
  if (!leader) return;
  for (const { name } of leader.status().applications) {
    if (!applications.some((kept) => kept.name === name))
      await leader.operations.remove(name, false);
  }
  for (const { name, release, warnings } of applications) {
    for (const warning of warnings) log.warn(warning, { application: name });
    await leader.operations.deploy(name, release);
  }
  while (election.leader) {
    const statuses = leader.status().applications;
    const failed = statuses.find(({ status }) => status === 'DEPLOY_FAILED');
    if (failed) throw new OperatorError(`${failed.name}: ${failed.message}`);
    if (statuses.every(({ status }) => status !== 'DEPLOYING')) return;
    await sleep(POLL_MS);
  }
}
