import type { Command } from 'commander';
import { requireNats, type ServerFlags, withExamples, withServerFlags } from '../flags.js';

export function addProxy(program: Command): void {
  const command: Command = program
    .command('proxy')
    .description('take HTTP and gRPC requests, and pass them to replicas')
    .action(async (flags: ServerFlags) => {
      requireNats(command);
      const { serveUntilStopped } = await import('../roles/serve-until-stopped.js');
      await serveUntilStopped(flags, async (roles) => void (await roles.startProxy()));
    });
  withServerFlags(command, ['proxy']);
  withExamples(command, 'troupe proxy --nats nats://nats:4222 --host 0.0.0.0 --workers 4');
}
