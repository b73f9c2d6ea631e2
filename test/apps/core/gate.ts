import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

/** Waits until the test opens the `Gate` with this path. */
export async function passGate(path: string): Promise<void> {
  while (!existsSync(path)) await sleep(10);
}
