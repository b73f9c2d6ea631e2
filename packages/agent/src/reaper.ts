import { type ChildProcess, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import type { Socket } from 'node:net';
import type { HelperNews } from '@troupe/protocol/agent/helper-news';

// Each line is an order: `groups` replaces the list of process groups to kill at the end, and `sweep`
// kills at once every process that has a mark in its environment. A sweep is repeated, since what
// it finds may be starting more. At the end, all marks are swept, by their common start.
const SCRIPT = `
trap '' HUP INT TERM
marked() {
  if [ -e /proc/self/environ ]; then grep -lsF "$1" /proc/[0-9]*/environ | cut -d/ -f3
  else ps -AEww -o pid=,command= | while read -r pid rest; do
    case $rest in (*TROUPE_FAMILY=*"$1"*) echo "$pid";; esac
  done; fi
}
sweep() {
  for round in 1 2 3 4 5 6 7 8; do
    pids=$(marked "$1")
    [ -n "$pids" ] || break
    for pid in $pids; do kill -s KILL -- "-$pid" || kill -s KILL "$pid"; done
  done
}
while read -r order value; do
  case $order in (groups) groups=$value;; (sweep) sweep "$value";; esac
done
for group in $groups; do kill -s KILL -- "-$group"; done
[ -z "$2" ] || rm -rf -- "$2"
sweep "$1"
`;

/** A process that runs user code, and all that it starts. */
export interface Family {
  /** What to start the process with. It holds the mark by which its descendants are known. */
  env: NodeJS.ProcessEnv;
  /** Takes in the process, which must lead a group. When it exits, the rest are killed. */
  adopt(child: ChildProcess): void;
  kill(): void;
}

/**
 * Ends every replica, with all that it has started, if the agent dies. A replica cannot see to that
 * itself while user code blocks it. A shell that waits for the agent's pipe to close can, and takes
 * far less memory than a watchdog thread in each replica would.
 *
 * A helper that has left its replica's process group is found in two ways, as neither is enough.
 * The replica reports its own children, but cannot see theirs. A mark in the environment reaches
 * any depth, but a helper may be given another environment, or write over it as Chromium does.
 */
export class Reaper {
  readonly #id = randomUUID();
  readonly #families = new Set<Set<number>>();
  readonly #pipe: Socket;

  /** `temporaryFolder` is removed too, once this process has gone. */
  constructor(temporaryFolder = '') {
    const shell = spawn('/bin/sh', ['-c', SCRIPT, 'troupe-reaper', this.#id, temporaryFolder], {
      detached: true,
      // Without any mark of this process's own, so that it outlives a sweep for that mark.
      env: { PATH: `/usr/bin:/bin:${process.env.PATH}` },
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    shell.unref();
    this.#pipe = shell.stdin as Socket;
    this.#pipe.on('error', () => {}).unref();
  }

  newFamily(env: NodeJS.ProcessEnv): Family {
    const mark = `${this.#id}/${randomUUID()}`;
    const groups = new Set<number>();
    const kill = (): void => {
      for (const group of groups) killGroup(group);
    };
    const note = (group: number, running: boolean): void => {
      if (running) groups.add(group);
      else groups.delete(group);
      this.#sendGroups();
    };
    const adopt = (child: ChildProcess): void => {
      if (child.pid === undefined) return;
      this.#families.add(groups);
      note(child.pid, true);
      child.on('message', (message) => {
        if (!isHelperNews(message)) return;
        // News that was still on its way when the process exited.
        if (!this.#families.has(groups)) killGroup(message.pid);
        else note(message.pid, message.running);
      });
      child.once('exit', () => {
        kill();
        // From now on, these ids may be given to other processes.
        groups.clear();
        this.#families.delete(groups);
        this.#sendGroups();
        this.#order(`sweep ${mark}`);
      });
    };
    // Marks add up, for a replica that runs a Troupe of its own.
    const marks = [env.TROUPE_FAMILY, mark].filter(Boolean).join(',');
    return { env: { ...env, TROUPE_FAMILY: marks }, adopt, kill };
  }

  close(): void {
    this.#pipe.end();
  }

  #sendGroups(): void {
    this.#order(`groups ${[...this.#families].flatMap((groups) => [...groups]).join(' ')}`);
  }

  #order(line: string): void {
    if (this.#pipe.writable) this.#pipe.write(`${line}\n`);
  }
}

function isHelperNews(message: unknown): message is HelperNews {
  const { type, pid } = Object(message);
  // To `kill`, groups 0 and 1 mean this process's own group and every process.
  return type === 'helper' && Number.isInteger(pid) && pid > 1;
}

/** Kills a process that leads a group, and the rest of the group. Any other process is left. */
function killGroup(group: number): void {
  try {
    process.kill(-group, 'SIGKILL');
  } catch {
    // It has gone already, or leads no group.
  }
}
