import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import type { Readable } from 'node:stream';
import type { FromReplica, ToReplica } from '@troupe/protocol/agent/messages';
import { finishesWithin } from '@troupe/shared/async/deferred';
import { type Birth, forkReplica } from './fork-replica.js';
import { type OutputOptions, readOutput } from './output/output-reader.js';
import type { Family, Reaper } from './reaper.js';
import type { Spare } from './spare.js';

/** A process that the replica started may hold its pipes open, so the wait for them is bounded. */
const LAST_OUTPUT_WAITS = 10;
const LAST_OUTPUT_WAIT_MS = 25;

export interface ForkOptions {
  birth: Birth;
  output: OutputOptions;
  reaper: Reaper;
  spare: Spare | undefined;
  onMessage(message: FromReplica): void;
}

/** The operating-system process of a replica: its IPC channel, its output and its exit. */
export class ReplicaProcess {
  /** Resolves with how the process ended and what it last wrote, worded for an operator. */
  readonly ended: Promise<string>;
  #cause: string | undefined;

  private constructor(
    private readonly child: ChildProcess,
    readonly pid: number,
    private readonly family: Family,
    options: ForkOptions,
  ) {
    child.on('message', (message: FromReplica) => {
      if (message.type === 'exiting') this.#cause = message.cause;
      options.onMessage(message);
    });
    this.ended = this.#watch(options);
  }

  static async fork(options: ForkOptions): Promise<ReplicaProcess> {
    const { birth, output, reaper, spare } = options;
    const { child, family } =
      spare?.take(birth) ?? forkReplica(birth, output.fields.replica, reaper);
    // Without a process id the fork has failed, and this rejects with the cause.
    if (child.pid === undefined) await once(child, 'spawn');
    return new ReplicaProcess(child, child.pid as number, family, options);
  }

  send(message: ToReplica): void {
    // A send fails only if the process has gone, which `ended` reports.
    this.child.send(message, () => {});
  }

  /** Kills it, and whatever it has started. */
  kill(): void {
    this.family.kill();
  }

  async #watch({ output: outputOptions }: ForkOptions): Promise<string> {
    const { child } = this;
    const output = readOutput(child as { stdout: Readable; stderr: Readable }, outputOptions);
    const closed = new Promise((resolve) => child.once('close', resolve));
    const [code, signal] = await once(child, 'exit');
    // Many short waits: a stall of the agent could use up a single long one with nothing read.
    for (let wait = 0; wait < LAST_OUTPUT_WAITS; wait++) {
      if (await finishesWithin(closed, LAST_OUTPUT_WAIT_MS)) break;
    }
    const how =
      this.#cause ?? (signal ? `It was killed by ${signal}` : `It exited with code ${code}`);
    const lastWords = output.lastWords();
    return lastWords ? `${how}. Its last output:\n${lastWords}` : how;
  }
}
