import { setTimeout as sleep } from 'node:timers/promises';

const FIRST_PAUSE_MS = 10;
const LONGEST_PAUSE_MS = 200;

export interface Patience {
  timeoutMs?: number;
  /** Names the condition in the failure. Without it, the condition's source code does. */
  what?: string;
}

/**
 * Tries `condition` until it holds, and returns its value. It holds when it neither throws nor
 * returns `false` or `null`, so a block of assertions is a condition too. So is `undefined`:
 * write `list.find(...) ?? false`.
 */
export async function eventually<Value>(
  condition: () => Value | Promise<Value>,
  { timeoutMs = 30_000, what = String(condition) }: Patience = {},
): Promise<Exclude<Value, false | null>> {
  const deadline = performance.now() + timeoutMs;
  for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(pauseMs * 1.5, LONGEST_PAUSE_MS)) {
    let last: unknown;
    try {
      const value = await condition();
      if (value !== false && value !== null) return value as Exclude<Value, false | null>;
      last = `It was ${value}.`;
    } catch (error) {
      if (error instanceof Hopeless) throw error;
      last = error instanceof Error ? error.message : error;
    }
    if (performance.now() > deadline)
      throw new Error(`Waited ${timeoutMs} ms for ${what}\n${last}`);
    await sleep(pauseMs);
  }
}

/** Thrown by a condition that can never hold any more, to end the wait at once. */
export class Hopeless extends Error {}
