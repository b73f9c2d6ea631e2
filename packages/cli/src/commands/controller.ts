import { setTimeout as sleep } from 'node:timers/promises';
import type { Election } from '@troupe/controller/election/election';
import { messageOf } from '@troupe/shared/errors/thrown';
import type { Logger } from '@troupe/shared/log/logger';
import type { Command } from 'commander';
import { AdminClient, ControllerUnavailable } from '../client/admin-client.js';
import { refuseShippedSecrets } from '../config/shipped-secrets.js';
import { requireNats, type ServerFlags, withExamples, withServerFlags } from '../flags.js';

const RETRY_MS = 1000;

export function addController(program: Command): void {
  const command: Command = program
    .command('controller')
    .description('decide which replicas run where, and serve the admin API')
    .option('--initial <file>', 'deploy this file, if it differs from the last one given this way')
    .action(async (flags: ServerFlags & { initial?: string }) => {
      requireNats(command);
      const { serveUntilStopped } = await import('../roles/serve-until-stopped.js');
      await serveUntilStopped(flags, async (roles, watch) => {
        const { controller: election } = await roles.startController(true);
        watch(election.running);
        if (!flags.initial) return;
        const failed = (error: unknown): void => {
          // A cluster that is serving needs its controller more than it needs this file.
          if (election.leader?.status().applications.length === 0) throw error;
          roles.log.error(`${messageOf(error)}
What was deployed before goes on serving.`);
        };
        watch(deployInitial(flags.initial, flags, election, roles.log).catch(failed));
      });
    });
  withServerFlags(command, ['controller']);
  withExamples(command, 'troupe controller --nats nats://nats:4222 --redis redis://redis:6379');
}

async function deployInitial(
  file: string,
  { stateDir, envFile = [] }: ServerFlags,
  election: Election,
  log: Logger,
): Promise<void> {
  const { loadTargets } = await import('../config/load-targets.js');
  const { pack, ship } = await import('../releases/ship.js');
  const shipments = await pack(await loadTargets(file), stateDir, log);
  for (const { snapshot } of shipments) refuseShippedSecrets(envFile, snapshot);
  const client = new AdminClient((request) => election.handle(request));
  for (;;) {
    try {
      return await ship(shipments, client, log, { initial: true });
    } catch (error) {
      if (!(error instanceof ControllerUnavailable)) throw error;
      await sleep(RETRY_MS);
    }
  }
}
