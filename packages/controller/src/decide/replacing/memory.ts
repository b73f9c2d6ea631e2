import { formatBytes } from '@troupe/shared/bytes/format-bytes';
import type { Capacity } from '../placement.js';
import type { Action } from '../reconcile.js';
import { isOverMemory, isRunning, isStarting, needsResources, type Replica } from '../world.js';
import { type Candidate, hasRunFor, LATER, startSuccessor, stopReplaced } from './replace.js';

/** Bounds the churn of replicas that pass their limit with their first requests. */
const MIN_LIFE_MS = 5000;

const memoryOf = ({ report }: Replica): number => report.usage?.memoryBytes ?? 0;

/** Replaces the group's largest replica, if that is over `maxMemoryBytes`. */
export function relieveMemory(
  candidate: Candidate,
  capacity: Capacity,
  now: number,
): Action | undefined {
  const { record, group, replicas } = candidate;
  const { spec, staying, trouble } = group;
  const over = staying.filter(isOverMemory).sort((a, b) => memoryOf(b) - memoryOf(a));
  if (over.length === 0) return undefined;
  const largest = over.find((replica) => hasRunFor(replica, MIN_LIFE_MS, now));
  const yieldsToRollout = record.next && (group.role === 'next' || needsResources(spec));
  const backsOff = trouble && trouble.retryAt > now;
  if (!largest || yieldsToRollout || backsOff || replicas.some(isStarting)) return LATER;

  const [used, limit] = [memoryOf(largest), spec.maxMemoryBytes ?? 0].map(formatBytes);
  const why = `It uses ${used}, which is over its maxMemoryBytes of ${limit}`;
  const replacement = { replica: largest.order.id, cause: 'memory', why } as const;
  const siblings = staying.filter((replica) => replica !== largest);
  const avoid = trouble?.failedStarts ? trouble.agentId : undefined;
  const [placement] = capacity.place(spec.resources, 1, siblings, avoid, spec.uses);
  if (placement) return startSuccessor(candidate, placement, replacement);
  // With no room for both it stops first, as in a rollout, once the last to do so is back.
  const isWhole = replicas.every(isRunning) && !trouble?.failedStarts;
  return isWhole ? stopReplaced(replacement) : LATER;
}
