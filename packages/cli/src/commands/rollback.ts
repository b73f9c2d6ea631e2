import type { ApplicationStatus } from '@troupe/protocol/control/status';
import { plainText } from '@troupe/shared/log/format';
import type { Command } from 'commander';
import { AdminClient } from '../client/admin-client.js';
import { findApplication } from '../client/find-application.js';
import { followRollout } from '../client/follow.js';
import { type ClientFlags, withClientFlags, withExamples } from '../flags.js';

export function addRollback(program: Command): void {
  const command = program
    .command('rollback')
    .description('end a canary, or return to the release that served before')
    .argument('[application]', 'which one (default: the only one, else "default")')
    .option('--to <release>', 'an earlier release than that; `troupe releases` lists them')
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
  const { name, status } = findApplication(await client.status(), application);
  // The target is named, so that a request that is sent twice does not undo itself.
  const to = flags.to ?? (status && releaseBefore(status));
  const { release, warnings = [] } = await client.rollback(name, to);
  for (const warning of warnings) console.error(plainText(`Warning: ${warning}`));
  const ended = status?.canary?.release;
  if (ended && ended !== release) console.log(`${name}: ending the canary ${ended}`);
  console.log(`${name}: returning to release ${release}`);
  if (flags.wait) await followRollout(client, name, release);
}

/** During a rollout or a canary, and after one that failed, it is the serving release. */
function releaseBefore(status: ApplicationStatus): string | undefined {
  return status.targetRelease === status.release ? status.earlierReleases[0] : status.release;
}
