import type { Command } from 'commander';
import { percentage } from '../canary/flags.js';
import { followCanary } from '../canary/follow-canary.js';
import { AdminClient } from '../client/admin-client.js';
import { findApplication } from '../client/find-application.js';
import { followRollout } from '../client/follow.js';
import { type ClientFlags, withClientFlags, withExamples } from '../flags.js';

export function addPromote(program: Command): void {
  const command = program
    .command('promote')
    .description('make a canary the serving release, or change its share of requests')
    .argument('[application]', 'which one (default: the only one, else "default")')
    .option('--to <percent>', 'keep it a canary, with this share', percentage)
    .option('--no-wait', 'return once the change is stored')
    .action(promote);
  withClientFlags(command);
  withExamples(command, 'troupe promote reviews --to 50', 'troupe promote reviews');
}

async function promote(
  application: string | undefined,
  flags: ClientFlags & { to?: number; wait: boolean },
): Promise<void> {
  const { to } = flags;
  const client = AdminClient.connect(flags);
  await client.requireUpgraded('run a canary');
  const { name, status } = findApplication(await client.status(), application);
  const { release } = await client.promote(name, status?.canary?.release, to);
  const doing = to === undefined ? 'promoting' : `giving ${to}% of requests to`;
  console.log(`${name}: ${doing} release ${release}`);
  if (flags.wait) await (to === undefined ? followRollout : followCanary)(client, name, release);
}
