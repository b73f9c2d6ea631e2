import type { Command } from 'commander';
import { requireNats, type ServerFlags, withExamples, withServerFlags } from '../flags.js';
import { openHealthPort } from '../roles/health-port.js';

export function addAgent(program: Command): void {
  const command: Command = program
    .command('agent')
    .description("run this machine's share of the replicas")
    .action(async (flags: ServerFlags) => {
      requireNats(command);
      await openHealthPort(flags);
      const { serveUntilStopped } = await import('../roles/serve-until-stopped.js');
      await serveUntilStopped(flags, async (roles) => {
        await roles.startAgent({ handOver: true });
        roles.keepAliveFileFresh();
        roles.log.info('Agent started', { node: flags.node });
      });
    });
  withServerFlags(command, ['agent']);
  withExamples(command, 'troupe agent --nats nats://nats:4222 --node gpu-1 --resources gpu=2');
}
