import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { ToReplica } from '@troupe/protocol/agent/messages';
import { inheritedFrom } from './environment/replica-environment.js';
import { type Birth, type Forked, forkReplica } from './fork-replica.js';
import { Reaper } from './reaper.js';

/**
 * A replica's process, started before its order exists, so that Node.js boots while the manifest is
 * being read. It runs none of the application until it is launched. The next replica to start takes
 * it or ends it, so it never waits beside one that it could have been.
 */
export class Spare {
  #waiting: { birth: Birth; forked: Forked } | undefined;

  /**
   * Starts one, in place of any other, on the guess that the replica's `env` will change nothing.
   * Returns what ends it, unless it has been taken by then.
   */
  start({ projectFolder, module }: Omit<Birth, 'env'>): () => void {
    this.#end();
    const birth = { projectFolder, module, env: inheritedFrom(process.env) };
    const forked = forkAhead(birth);
    this.#waiting = forked && { birth, forked };
    return () => {
      if (this.#waiting?.forked === forked) this.#end();
    };
  }

  /** The process, if it is just what a fork would give now. */
  take(birth: Birth): Forked | undefined {
    const waiting = this.#waiting;
    const fits = waiting && isRunning(waiting.forked) && isDeepStrictEqual(waiting.birth, birth);
    if (fits) this.#waiting = undefined;
    else this.#end();
    return fits ? waiting.forked : undefined;
  }

  #end(): void {
    this.#waiting?.forked.family.kill();
    this.#waiting = undefined;
  }
}

/** Either sign of its end may come first. */
function isRunning({ child }: Forked): boolean {
  return child.connected && child.exitCode === null && child.signalCode === null;
}

/** It reports no fault: the replica's own fork will meet the same one. */
function forkAhead(birth: Birth): Forked | undefined {
  // The agent, with its reaper, may not have started yet.
  const reaper = new Reaper();
  try {
    const forked = forkReplica(birth, birth.module, reaper);
    const file = join(birth.projectFolder, birth.module);
    forked.child.on('error', () => {}).once('exit', () => reaper.close());
    if (forked.child.pid !== undefined) {
      forked.child.send({ type: 'expect', file } satisfies ToReplica, () => {});
      return forked;
    }
  } catch {
    // The project folder has gone, for instance.
  }
  reaper.close();
  return undefined;
}
