import type { Random } from './random.js';
import type { Rig } from './rig.js';
import type { Episode, Traffic } from './traffic.js';

export interface Scene {
  rig: Rig;
  traffic: Traffic;
  random: Random;
}

/** `act` does the thing, throws unless it sees that it happened, and restarts what it stopped. */
export interface Step extends Pick<Episode, 'name' | 'mayFail' | 'interrupts'> {
  act(scene: Scene): Promise<void>;
}
