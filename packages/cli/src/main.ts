import { OperatorError } from '@troupe/shared/errors/operator-error';
import { toError } from '@troupe/shared/errors/thrown';
import { plainText } from '@troupe/shared/log/format';
import { installation } from '@troupe/shared/process/installation';
import { Command, CommanderError } from 'commander';
import { addActors } from './commands/actors.js';
import { addAgent } from './commands/agent.js';
import { addController } from './commands/controller.js';
import { addDelete } from './commands/delete.js';
import { addDeploy } from './commands/deploy.js';
import { addInit } from './commands/init.js';
import { addJobs } from './commands/jobs.js';
import { addLogs } from './commands/logs.js';
import { addPromote } from './commands/promote.js';
import { addProxy } from './commands/proxy.js';
import { addReleases } from './commands/releases.js';
import { addRestart } from './commands/restart.js';
import { addRollback } from './commands/rollback.js';
import { addRun } from './commands/run.js';
import { addScale } from './commands/scale.js';
import { addStart } from './commands/start.js';
import { addStatus } from './commands/status.js';
import { addToken } from './commands/token.js';
import { applyEnvFiles, withExamples } from './flags.js';

const FAILURE = 1;
const WRONG_USAGE = 2;

const COMMANDS = {
  'Develop:': [addInit, addRun],
  'Operate:': [
    addDeploy,
    addStatus,
    addScale,
    addLogs,
    addRestart,
    addReleases,
    addPromote,
    addRollback,
    addDelete,
    addActors,
    addJobs,
    addToken,
  ],
  'Run a cluster:': [addStart, addController, addAgent, addProxy],
};

async function main(): Promise<number> {
  // Compose passes an unset variable on as an empty one.
  for (const [name, value] of Object.entries(process.env)) {
    if (name.startsWith('TROUPE_') && value === '') delete process.env[name];
  }
  const program = new Command('troupe')
    .description('Serve TypeScript classes from replica processes, behind HTTP and gRPC.')
    .version(installation().version)
    .showHelpAfterError('(Add --help for usage.)')
    .hook('preSubcommand', applyEnvFiles)
    .exitOverride();
  withExamples(program, 'troupe init my-app', 'troupe run my-app/app.ts --watch');
  for (const [heading, commands] of Object.entries(COMMANDS)) {
    program.commandsGroup(heading);
    for (const add of commands) add(program);
  }
  try {
    await program.parseAsync();
    return 0;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : WRONG_USAGE;
    const { message, stack = message } = toError(error);
    console.error(plainText(error instanceof OperatorError ? message : stack));
    return FAILURE;
  }
}

// `troupe status | head` closes the pipe, and a server must outlive whatever was reading its log.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

void main().then((code) => {
  process.exitCode = code;
  // Exiting drops what a pipe has not taken yet.
  process.stderr.write('', () => process.stdout.write('', () => process.exit()));
});
