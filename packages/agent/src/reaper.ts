import { spawn } from 'node:child_process';
import type { Socket } from 'node:net';

// Reads the current list of process groups, a line at a time, and kills the last list at the end.
const SCRIPT = `
trap '' HUP INT TERM
while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group" 2>/dev/null; done
[ -z "$1" ] || rm -rf -- "$1"
`;

/**
 * Ends every replica, with its children, if the agent dies. A replica cannot see to that itself
 * while user code blocks it. A shell that waits for the agent's pipe to close can, and takes far
 * less memory than a watchdog thread in each replica would.
 */
export class Reaper {
  readonly #groups = new Set<number>();
  readonly #pipe: Socket;

  /** `temporaryFolder` is removed too, once this process has gone. */
  constructor(temporaryFolder = '') {
    const shell = spawn('/bin/sh', ['-c', SCRIPT, 'troupe-reaper', temporaryFolder], {
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    shell.unref();
    this.#pipe = shell.stdin as Socket;
    this.#pipe.on('error', () => {}).unref();
  }

  watch(group: number): void {
    this.#groups.add(group);
    this.#send();
  }

  forget(group: number): void {
    this.#groups.delete(group);
    this.#send();
  }

  close(): void {
    this.#pipe.end();
  }

  #send(): void {
    this.#pipe.write(`${[...this.#groups].join(' ')}\n`);
  }
}

/** Kills a process that leads a group, and whatever it has started. */
export function killGroup(group: number): void {
  try {
    process.kill(-group, 'SIGKILL');
  } catch {
    // It has gone already.
  }
}
