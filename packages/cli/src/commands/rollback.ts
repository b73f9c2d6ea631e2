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
  const [only, another] = (await client.status()).applications;
  const name = application ?? (only && !another ? only.name : DEFAULT_APPLICATION);
  const { release } = await client.rollback(name, flags.to);
  console.log(`${name}: returning to release ${release}`);
  if (flags.wait) await followRollout(client, name, release);
}
