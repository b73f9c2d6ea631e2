import type { Command } from 'commander';
import { AdminClient } from '../client/admin-client.js';
import { follow } from '../client/follow.js';
import { type ClientFlags, withClientFlags, withExamples } from '../flags.js';

export function addDelete(program: Command): void {
  const command = program
    .command('delete')
    .description('drain an application and remove it')
    .argument('<application>', 'its name')
    .option('--purge', 'remove its actor state and jobs too')
    .option('--no-wait', 'return once the change is stored')
    .action(remove);
  withClientFlags(command);
  withExamples(command, 'troupe delete reviews', 'troupe delete chat --purge');
}

async function remove(
  name: string,
  flags: ClientFlags & { purge?: boolean; wait: boolean },
): Promise<void> {
  const client = AdminClient.connect(flags);
  await client.remove(name, flags.purge === true);
  if (flags.wait) await follow(client, name, (application) => application?.status !== 'DELETING');
  const state = flags.purge ? 'with its actor state and jobs' : 'keeping any actor state and jobs';
  console.log(`${flags.wait ? 'Deleted' : 'Deleting'} ${name}, ${state}`);
}
