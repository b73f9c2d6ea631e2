// How fault tests see that their fault has happened.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { eventually, isAlive, type TestProcess } from '../support/index.js';

export function isFrozen(pid: number): boolean {
  return execFileSync('ps', ['-o', 'state=', '-p', `${pid}`], { encoding: 'utf8' }).includes('T');
}

export async function kill(pid: number): Promise<void> {
  process.kill(pid, 'SIGKILL');
  await eventually(() => !isAlive(pid), { what: `process ${pid} to die` });
}

/** Runs `meanwhile` with the processes stopped, and then wakes those that are left. */
export async function whileFrozen<Result>(
  pids: readonly number[],
  meanwhile: () => Promise<Result>,
): Promise<Result> {
  for (const pid of pids) process.kill(pid, 'SIGSTOP');
  try {
    await eventually(() => pids.every(isFrozen), { what: `${pids} to freeze` });
    return await meanwhile();
  } finally {
    for (const pid of pids.filter(isAlive)) process.kill(pid, 'SIGCONT');
  }
}

/** The last epoch that a controller took, or 0 if it has never led. */
export function epochOf({ logs }: TestProcess): number {
  const epochs = logs.map(({ message }) => /^Leading, with epoch (\d+)/.exec(message)?.[1] ?? 0);
  return Math.max(0, ...epochs.map(Number));
}

export function leaderAmong<Process extends TestProcess>(controllers: readonly Process[]): Process {
  const leader = controllers.toSorted((a, b) => epochOf(b) - epochOf(a))[0]!;
  assert.ok(epochOf(leader) > 0, 'No controller has led yet');
  return leader;
}

export function countLogged(processes: readonly TestProcess[], pattern: RegExp): number {
  return processes.flatMap(({ logs }) => logs).filter(({ message }) => pattern.test(message))
    .length;
}
