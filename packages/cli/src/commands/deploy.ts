import type { Command } from 'commander';
import { AdminClient } from '../client/admin-client.js';
import { followRollout } from '../client/follow.js';
import { loadTargets, type TargetFlags } from '../config/load-targets.js';
import { type ClientFlags, withApplicationFlags, withClientFlags, withExamples } from '../flags.js';

export function addDeploy(program: Command): void {
  const command = withApplicationFlags(program.command('deploy'))
    .description('ship the project folder as a release, and follow its rollout')
    .option('--no-wait', 'return once the release is stored')
    .action(deploy);
  withClientFlags(command);
  withExamples(
    command,
    'troupe deploy app.ts',
    'troupe deploy app.ts --name reviews --route-prefix /reviews',
  );
}

async function deploy(
  file: string,
  flags: ClientFlags & TargetFlags & { wait: boolean },
): Promise<void> {
  const { pack, ship } = await import('../releases/ship.js');
  const say = {
    info: console.log,
    warn: (message: string) => console.error(`Warning: ${message}`),
  };
  const client = AdminClient.connect(flags);
  const shipments = await pack(await loadTargets(file, flags), flags.stateDir, say);
  const { applications } = await client.status();
  await ship(shipments, client, say);
  for (const { name, release } of shipments) {
    const same = applications.some(
      (before) => before.name === name && before.release === release.id,
    );
    console.log(`${name}: ${same ? 'no change from' : 'rolling out'} release ${release.id}`);
    if (flags.wait) await followRollout(client, name, release.id);
  }
}
