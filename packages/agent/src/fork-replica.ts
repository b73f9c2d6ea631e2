import { type ChildProcess, fork } from 'node:child_process';
import { existsSync } from 'node:fs';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { builtFile } from '@troupe/shared/process/installation';
import { userCodeExecArgv } from '@troupe/shared/process/preload';
import type { Family, Reaper } from './reaper.js';

/** What a process cannot change about itself once it has started. */
export interface Birth {
  projectFolder: string;
  module: string;
  env: NodeJS.ProcessEnv;
}

export interface Forked {
  child: ChildProcess;
  family: Family;
}

/** The process waits for its `launch`. `label` is only for those who read a list of processes. */
export function forkReplica({ projectFolder, env }: Birth, label: string, reaper: Reaper): Forked {
  // The error of `fork` would name the Node.js binary as the thing that is missing.
  if (!existsSync(projectFolder)) {
    throw new OperatorError(`The project folder ${projectFolder} does not exist.`);
  }
  const family = reaper.newFamily(env);
  const child = fork(builtFile('replica.js'), [label], {
    cwd: projectFolder,
    env: family.env,
    execArgv: userCodeExecArgv(),
    // A process group of its own: Ctrl-C must reach only the agent, which drains replicas in order.
    detached: true,
    stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
  });
  family.adopt(child);
  return { child, family };
}
