import { OperatorError } from '@troupe/shared/errors/operator-error';
import type { Command } from 'commander';
import { readToken } from '../admin-token.js';
import { withClientFlags, withExamples } from '../flags.js';

export function addToken(program: Command): void {
  const command = program
    .command('token')
    .description("print the admin token that this machine's controller generated")
    .action(({ stateDir }: { stateDir: string }) => {
      const token = readToken(stateDir);
      if (token) return console.log(token);
      throw new OperatorError(
        `There is no token in ${stateDir}. A controller generates one only when its --admin-host ` +
          'is off loopback and it has no --token. If it uses another folder, pass --state-dir.',
      );
    });
  withClientFlags(command);
  withExamples(command, 'export TROUPE_TOKEN=$(docker compose exec controller troupe token)');
}
