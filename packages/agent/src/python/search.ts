import type { Source } from '@troupe/protocol/control/application';
import type { ReplicaSurroundings } from '../replica-surroundings.js';

export type Machine = Pick<ReplicaSurroundings, 'node' | 'releases' | 'reaper' | 'log'>;

/** One replica's search for an interpreter. */
export interface Search {
  source: Source;
  projectFolder: string;
  /** The replica's own environment. */
  env: NodeJS.ProcessEnv;
  /** For the replica's status. */
  onProgress(message: string): void;
  /** For the replica's log. */
  warn(text: string): void;
}
