// What the controller's decisions are made from. Nothing under decide/ reads a clock or does I/O.
import type {
  ApplicationRecord,
  Count,
  DeploymentSpec,
  Release,
} from '@troupe/protocol/control/application';
import type { Evidence } from '@troupe/protocol/control/canary';
import type { Feature } from '@troupe/protocol/control/features';
import type { ReplicaOrder, ReplicaReport } from '@troupe/protocol/control/messages';
import type { ReplicaState } from '@troupe/protocol/control/status';

export interface Agent {
  id: string;
  /** What users call its machine. */
  node: string;
  resources: Record<string, number>;
  draining: boolean;
  /** The features that its version of Troupe cannot run. */
  lacks?: readonly Feature[];
  /** When this leader first heard from it, and whether it had been counted as lost before. */
  joinedAt?: number;
  returned?: boolean;
}

/** Why one replica takes the place of another. */
export interface Replacement {
  /** The id of the one that goes. */
  replica: string;
  cause: 'failure' | 'node_lost' | 'memory' | 'spread';
  /** For users, where it is planned. */
  why: string;
}

export interface Replica {
  order: ReplicaOrder;
  agentId: string;
  report: ReplicaReport;
  orderedAt: number;
  readyAt: number | undefined;
  /** Its agent was counted as lost, and then came back. */
  returned: boolean;
  stopReason: string;
  /** Set if it was ordered in the place of another, and not to scale up. */
  replaces: Replacement | undefined;
}

/** The recent failures of one revision of a deployment. */
export interface Trouble {
  /** Starts that failed, since the last that did not. */
  failedStarts: number;
  /** Replicas in a row that ended soon after they were ready. */
  earlyExits: number;
  message: string;
  agentId: string;
  retryAt: number;
}

/** What is known of a canary's present step. */
export interface StepSeen {
  step: string;
  evidence: Evidence;
  elapsedMs: number;
}

export interface Observed {
  agents: ReadonlyMap<string, Agent>;
  replicas: ReadonlyMap<string, Replica>;
  /** By `revisionKey`. */
  troubles: ReadonlyMap<string, Trouble>;
  /** The autoscaler's decisions, by `deploymentKey`. */
  autoscaled: ReadonlyMap<string, { target: number; reason: string }>;
  /** By application. */
  steps: ReadonlyMap<string, StepSeen>;
}

export function deploymentKey(application: string, deployment: string): string {
  return `${application}/${deployment}`;
}

export function revisionKey(application: string, { name, revision }: DeploymentSpec): string {
  return `${application}/${name}/${revision}`;
}

export function specIn(
  release: Release | undefined,
  deployment: string,
): DeploymentSpec | undefined {
  return release?.deployments.find(({ name }) => name === deployment);
}

export function stateOf({ order, report }: Replica): ReplicaState {
  return order.stop || report.state === 'EXITED' ? 'STOPPING' : report.state;
}

export const isRunning = (replica: Replica): boolean => stateOf(replica) === 'RUNNING';
export const isStarting = (replica: Replica): boolean => stateOf(replica) === 'STARTING';
export const isStopping = (replica: Replica): boolean => stateOf(replica) === 'STOPPING';

export function isOverMemory({ order, report }: Replica): boolean {
  return (report.usage?.memoryBytes ?? 0) > (order.spec.maxMemoryBytes ?? Number.POSITIVE_INFINITY);
}

/** The controller chose it, while the replica was still serving. */
export function isPlanned(replacement: Replacement | undefined): replacement is Replacement {
  return replacement?.cause === 'memory' || replacement?.cause === 'spread';
}

export function needsResources(spec: DeploymentSpec): boolean {
  return Object.keys(spec.resources).length > 0;
}

export function sameCount(a: Count, b: Count): boolean {
  if (typeof a === 'number' || typeof b === 'number') return a === b;
  return Object.entries(a).every(([name, value]) => b[name as keyof typeof b] === value);
}

/** The release's own count, or the one that `troupe scale` put in its place. */
export function countOf({ scales }: ApplicationRecord, spec: DeploymentSpec): Count {
  const scale = Object.hasOwn(scales, spec.name) ? scales[spec.name] : undefined;
  return scale && sameCount(scale.replaces, spec.count) ? scale.count : spec.count;
}

export function targetOf(record: ApplicationRecord, spec: DeploymentSpec, world: Observed): number {
  const count = countOf(record, spec);
  if (typeof count === 'number') return count;
  const decided = world.autoscaled.get(deploymentKey(record.name, spec.name))?.target ?? 1;
  return Math.min(count.maxReplicas, Math.max(count.minReplicas, decided));
}

/** `Map.groupBy`, which Node.js 20 lacks. */
export function groupBy<Item>(
  items: Iterable<Item>,
  keyOf: (item: Item) => string,
): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group) group.push(item);
    else groups.set(keyOf(item), [item]);
  }
  return groups;
}

export function byApplication({ replicas }: Observed): Map<string, Replica[]> {
  return groupBy(replicas.values(), ({ order }) => order.application);
}

export function ofRevision(replicas: readonly Replica[], spec: DeploymentSpec): Replica[] {
  return replicas.filter(
    ({ order }) => order.spec.name === spec.name && order.spec.revision === spec.revision,
  );
}
