import { MAX_MESSAGE_LENGTH } from '@troupe/protocol/control/application';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { type Command, InvalidArgumentError } from 'commander';
import { type CanaryFlags, planFrom, withCanaryFlags } from '../canary/flags.js';
import { followCanary } from '../canary/follow-canary.js';
import { AdminClient } from '../client/admin-client.js';
import { followRollout } from '../client/follow.js';
import { loadTargets, type TargetFlags } from '../config/load-targets.js';
import { type ClientFlags, withApplicationFlags, withClientFlags, withExamples } from '../flags.js';

export function addDeploy(program: Command): void {
  const command = withApplicationFlags(program.command('deploy'))
    .description('ship the project folder as a release, and follow its rollout')
    .option('-m, --message <text>', 'a note that `troupe releases` shows', shortText)
    .option('--no-wait', 'return once the release is stored')
    .action(deploy);
  withCanaryFlags(command);
  withClientFlags(command);
  withExamples(
    command,
    'troupe deploy app.ts',
    'troupe deploy app.ts --name reviews --route-prefix /reviews',
    'troupe deploy app.ts --canary 10,50 --auto',
  );
}

function shortText(text: string): string {
  if (text.length <= MAX_MESSAGE_LENGTH) return text;
  throw new InvalidArgumentError(`It must have at most ${MAX_MESSAGE_LENGTH} characters.`);
}

async function deploy(
  file: string,
  flags: ClientFlags & TargetFlags & CanaryFlags & { wait: boolean; message?: string },
  command: Command,
): Promise<void> {
  const canary = planFrom(flags, command);
  const { message } = flags;
  const { pack, ship } = await import('../releases/ship.js');
  const say = {
    info: console.log,
    warn: (message: string) => console.error(`Warning: ${message}`),
  };
  const client = AdminClient.connect(flags);
  const shipments = await pack(await loadTargets(file, flags), flags.stateDir, say);
  const { applications } = await client.status();
  if (canary || message) await client.requireUpgraded(canary ? 'run a canary' : 'keep a message');
  // The controller checks this too, but one application at a time, so part of a file would deploy.
  const first = shipments.find(({ name }) => !applications.some((one) => one.name === name));
  if (canary && first) {
    throw new OperatorError(
      `${first.name} has no serving release for a canary to run beside. Deploy it without --canary.`,
    );
  }
  await ship(shipments, client, say, { canary, message });
  for (const { name, release } of shipments) {
    const same = applications.some(
      (before) => before.name === name && before.release === release.id,
    );
    const doing = canary ? 'starting a canary of' : 'rolling out';
    console.log(`${name}: ${same ? 'no change from' : doing} release ${release.id}`);
    if (flags.wait) await (canary ? followCanary : followRollout)(client, name, release.id);
  }
}
