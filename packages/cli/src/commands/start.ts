import type { Command } from 'commander';
import { type ServerFlags, withExamples, withServerFlags } from '../flags.js';
import { openHealthPort } from '../roles/health-port.js';

export function addStart(program: Command): void {
  const command = program
    .command('start')
    .description('run every role in one process, and resume what was deployed')
    .action(async (flags: ServerFlags) => {
      await openHealthPort(flags);
      const { serveUntilStopped } = await import('../roles/serve-until-stopped.js');
      await serveUntilStopped(flags, async (roles, watch) => {
        watch((await roles.startController(true)).controller.running);
        await roles.startAgent({ handOver: flags.nats !== undefined });
        await roles.startProxy();
      });
    });
  withServerFlags(command, ['proxy', 'controller', 'agent']);
  withExamples(command, 'troupe start', 'troupe start --host 0.0.0.0 --state-dir /var/lib/troupe');
}
