import type { Capacity } from '../placement.js';
import type { Action } from '../reconcile.js';
import type { Observed } from '../world.js';
import { relieveMemory } from './memory.js';
import { type Candidate, LATER } from './replace.js';
import { spreadOut } from './spread.js';

/**
 * Begins at most one replacement, and only in a round that has `decided` no start or stop. So it
 * takes no room that a missing replica needs, and sees the cluster as it really is.
 */
export function planReplacement(
  candidates: readonly Candidate[],
  decided: readonly Action[],
  world: Observed,
  capacity: Capacity,
  now: number,
): Action[] {
  if (decided.some(({ type }) => type === 'start' || type === 'stop')) return [LATER];
  let waits = false;
  for (const candidate of candidates) {
    const action = relieveMemory(candidate, capacity, now);
    if (action === LATER) waits = true;
    else if (action) return [action, LATER];
  }
  const move = spreadOut(candidates, world, capacity, now);
  if (move && move !== LATER) return [move, LATER];
  return waits || move ? [LATER] : [];
}
