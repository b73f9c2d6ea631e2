import type { ApplicationStatus } from '@troupe/protocol/control/status';
import { plainText } from '@troupe/shared/log/format';
import type { Command } from 'commander';
import { AdminClient } from '../client/admin-client.js';
import { followRollout } from '../client/follow.js';
import { DEFAULT_APPLICATION } from '../config/target.js';
import { type ClientFlags, withClientFlags, withExamples } from '../flags.js';

export function addRollback(program: Command): void {
  const command = program
    .command('rollback')
    .description('return to the release that served before')
    .argument('[application]', 'which one (default: the only one, else "default")')
    .option('--to <release>', 'an earlier release than that; status --json lists them')
    .option('--no-wait', 'return once the change is stored')
    .action(rollback);
  withClientFlags(command);
  withExamples(command, 'troupe rollback reviews');
}

async function rollback(
  application: string | undefined,
  flags: ClientFlags & { to?: string; wait: boolean },
): Promise<void> {
  const client = AdminClient.connect(flags);
  const { applications } = await client.status();
  const [only, another] = applications;
  const name = application ?? (only && !another ? only.name : DEFAULT_APPLICATION);
  const status = applications.find((candidate) => candidate.name === name);
  // The target is named, so that a request that is sent twice does not undo itself.
  const to = flags.to ?? (status && releaseBefore(status));
  const { release, warnings = [] } = await client.rollback(name, to);
  for (const warning of warnings) console.error(plainText(`Warning: ${warning}`));
  console.log(`${name}: returning to release ${release}`);
  if (flags.wait) await followRollout(client, name, release);
}

/** After a rollout that failed or is under way, it is the release that is still serving. */
function releaseBefore(status: ApplicationStatus): string | undefined {
  return status.targetRelease === status.release ? status.earlierReleases[0] : status.release;
}
