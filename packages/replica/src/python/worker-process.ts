import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Duplex } from 'node:stream';
import type { ProcessUsage } from '@troupe/protocol/control/messages';
import { finishesWithin } from '@troupe/shared/async/deferred';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { messageOf } from '@troupe/shared/errors/thrown';
import { builtFile } from '@troupe/shared/process/installation';
import pidusage from 'pidusage';

/** A child of the worker may hold the socket open, so the wait for its last replies is bounded. */
const LAST_REPLIES_MS = 100;
/** Time for Python's exit handlers. The agent kills whatever a replica leaves. */
const EXIT_MS = 1000;

export type WorkerUsage = Pick<ProcessUsage, 'memoryBytes' | 'cpuSeconds'>;

/** The operating-system process of the worker. It writes to the replica's own output. */
export class WorkerProcess {
  readonly socket: Duplex;
  /** Resolves with how the process ended, worded for an operator. */
  readonly ended: Promise<string>;
  usage: WorkerUsage = { memoryBytes: 0, cpuSeconds: 0 };

  private constructor(private readonly child: ChildProcess) {
    this.socket = child.stdio[3] as Duplex;
    // A broken socket means that the process has gone, which `ended` reports.
    this.socket.on('error', () => {});
    this.ended = this.#watch();
    // With no `getconf` on PATH, pidusage takes the usual page size and would log an error too.
    process.env.PIDUSAGE_SILENT ??= '1';
  }

  static async start(interpreter: string, projectFolder: string): Promise<WorkerProcess> {
    try {
      const child = spawn(interpreter, [builtFile('assets/python/troupe_worker.py')], {
        cwd: projectFolder,
        stdio: ['ignore', 'inherit', 'inherit', 'pipe'],
      });
      await once(child, 'spawn');
      return new WorkerProcess(child);
    } catch (error) {
      throw new OperatorError(`Cannot start Python at ${interpreter}: ${messageOf(error)}.`);
    }
  }

  /** Reads `usage` from outside, since a busy Python cannot answer. */
  async measure(): Promise<void> {
    const read = await pidusage(this.child.pid as number).catch(() => undefined);
    if (read) this.usage = { memoryBytes: read.memory, cpuSeconds: read.ctime / 1000 };
  }

  /** The worker answers this signal by writing where each thread is, and dying. */
  abort(): void {
    this.child.kill('SIGUSR2');
  }

  async stop(): Promise<void> {
    this.socket.end();
    await finishesWithin(this.ended, EXIT_MS);
  }

  async #watch(): Promise<string> {
    const closed = new Promise((resolve) => this.socket.once('close', resolve));
    const [code, signal] = await once(this.child, 'exit');
    await finishesWithin(closed, LAST_REPLIES_MS);
    if (signal === 'SIGKILL') return 'was killed by SIGKILL, as when memory runs out';
    return signal ? `was killed by ${signal}` : `exited with code ${code}`;
  }
}
