import type { Command } from 'commander';
import { withApplicationFlags, withExamples, withServerFlags } from '../flags.js';
import type { RunFlags } from '../releases/run-application.js';
import { openHealthPort } from '../roles/health-port.js';

export function addRun(program: Command): void {
  const command = withApplicationFlags(program.command('run'))
    .description('serve these files in place, with every role in one process')
    .option('--watch', 'roll out again whenever a source file is saved')
    .option('--inspect', 'open an inspector on loopback in each replica')
    .action(async (file: string, flags: RunFlags) => {
      await openHealthPort(flags);
      await (await import('../releases/run-application.js')).runApplication(file, flags);
    });
  withServerFlags(command, ['proxy', 'controller', 'agent']);
  withExamples(command, 'troupe run app.ts --watch', 'troupe run troupe.yaml --port 9000');
}
