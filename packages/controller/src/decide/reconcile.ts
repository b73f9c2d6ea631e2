import type { ApplicationRecord, DeploymentSpec } from '@troupe/protocol/control/application';
import type { ReplicaOrder } from '@troupe/protocol/control/messages';
import { decideCanary } from './canary/progress.js';
import { type Group, groupReplicas } from './groups.js';
import { Capacity, type Placement } from './placement.js';
import { planReplacement } from './replacing/plan.js';
import { type Candidate, continueReplacement } from './replacing/replace.js';
import { findDisplaceable, findFailure, isRolledOut, isSwapping } from './rollout.js';
import {
  byApplication,
  isRunning,
  isStarting,
  isStopping,
  needsResources,
  type Observed,
  ofRevision,
  type Replacement,
  type Replica,
} from './world.js';

/** Replicas that should start and cannot yet. It asks for nothing, and is only shown to users. */
export interface Wait {
  type: 'wait';
  application: string;
  deployment: string;
  count: number;
  reason: string;
  noRoom: boolean;
  forCanary?: true;
}

export type Action =
  | ({ type: 'start'; replaces?: Replacement } & Pick<
      ReplicaOrder,
      'application' | 'release' | 'build' | 'spec'
    > &
      Placement)
  | { type: 'stop'; replica: string; reason: string; replaced?: Replacement }
  /** New settings for a replica that keeps running. */
  | { type: 'respec'; replica: string; spec: DeploymentSpec; release: string }
  | Wait
  /** Some decision depends on the time, so ask again soon even if nothing changes. */
  | { type: 'later' }
  | { type: 'promote'; application: string; release: string }
  | { type: 'fail'; application: string; release: string; deployment: string; message: string }
  /** A canary has the replicas for its share, or has `passed` a step with these figures. */
  | { type: 'advance'; application: string; passed?: string }
  | { type: 'forget'; application: string };

/** What one round was given, and what it had to leave waiting. */
export interface Outcome {
  records: readonly ApplicationRecord[];
  world: Observed;
  waits: readonly Wait[];
}

export interface Policy {
  /** How long new replicas must stay up before a release that is serving makes way for them. */
  probationMs: number;
}

interface Round extends Policy {
  world: Observed;
  capacity: Capacity;
  now: number;
  actions: Action[];
  candidates: Candidate[];
}

/** The steps that bring the cluster closer to what is desired. Asking again is always safe. */
export function reconcile(
  desired: Iterable<ApplicationRecord>,
  world: Observed,
  now: number,
  policy: Policy,
): Action[] {
  const capacity = new Capacity(world.agents.values(), world.replicas.values());
  const round: Round = { ...policy, world, capacity, now, actions: [], candidates: [] };
  const unclaimed = byApplication(world);
  for (const record of desired) {
    reconcileApplication(record, unclaimed.get(record.name) ?? [], round);
    unclaimed.delete(record.name);
  }
  for (const replicas of unclaimed.values())
    stopCallersFirst(replicas, 'No longer deployed', round);
  const { actions, candidates } = round;
  return [...actions, ...planReplacement(candidates, actions, world, capacity, now)];
}

function reconcileApplication(record: ApplicationRecord, replicas: Replica[], round: Round): void {
  const { name: application, current, next, canary, removal } = record;
  const { groups, obsolete } = groupReplicas(record, replicas, round.world);
  stopCallersFirst(obsolete, removal ? 'Its application is being deleted' : 'Replaced', round);
  if (removal && removal !== 'deleted' && replicas.length === 0) {
    round.actions.push({ type: 'forget', application });
  }
  const newcomer = next ?? canary?.release;
  const failure = newcomer && findFailure(groups);
  if (newcomer && failure) {
    round.actions.push({ type: 'fail', application, release: newcomer.id, ...failure });
    return;
  }

  const readyBy = round.now - (current ? round.probationMs : 0);
  for (const group of groups) {
    const step = continueReplacement(group, readyBy);
    if (step) round.actions.push(step);
    else round.candidates.push({ record, group, replicas: ofRevision(replicas, group.spec) });
  }
  const stranded: Replica[] = [];
  const homeless: Group[] = [];
  let rolledOut = true;
  let swapping = isSwapping(replicas);
  /** The next release is short of room, so the current one may not take back what it gave up. */
  let makingRoom = false;
  for (const group of groups) {
    const { role, spec } = group;
    const yields: boolean = makingRoom && role === 'current' && needsResources(spec);
    const { started, unplaced }: Starts = yields
      ? NOTHING_STARTED
      : startMissing(application, group, round);
    trim(group, round);
    if (unplaced > 0) stranded.push(...group.leaving.filter(isRunning).slice(0, unplaced));
    // A replica that has crashed holds its room a moment longer, and is no reason to end a canary.
    if (unplaced > 0 && unplaced === group.target && !swapping) homeless.push(group);
    if (role !== 'next' && role !== 'shared') continue;

    const inTheWay =
      role === 'next' && unplaced > 0 ? findDisplaceable(group, groups, round.world) : [];
    if (role === 'next' && needsResources(spec)) {
      const short: boolean = group.staying.length + started < group.target;
      makingRoom ||= short && (unplaced === 0 || swapping || inTheWay.length > 0);
      swapping ||= started > 0;
    }
    if (inTheWay[0] && !swapping) {
      stop([inTheWay[0]], 'Making room for the new release', round);
      swapping = true;
    }
    rolledOut &&= !makingRoom && isRolledOut(group, unplaced, readyBy);
  }
  const draining = replicas.filter((replica) => isStopping(replica) && isLeaving(replica, round));
  stopCallersFirst([...stranded, ...draining], 'Its node is shutting down', round);
  if (next && rolledOut && !removal)
    round.actions.push({ type: 'promote', application, release: next.id });
  const progress = decideCanary(record, { groups, homeless }, round.world, readyBy);
  if (progress) round.actions.push(progress);
}

interface Starts {
  started: number;
  /** Those that should start, and have no room anywhere. */
  unplaced: number;
}

const NOTHING_STARTED: Starts = { started: 0, unplaced: 0 };

function startMissing(application: string, group: Group, round: Round): Starts {
  const { release, spec, staying, trouble } = group;
  const missing = group.target - staying.length;
  if (missing <= 0) return NOTHING_STARTED;
  const wait = (count: number, reason: string, noRoom: boolean): void => {
    const one: Wait = { type: 'wait', application, deployment: spec.name, count, reason, noRoom };
    round.actions.push(group.role === 'canary' ? { ...one, forCanary: true } : one);
  };
  if (trouble && trouble.retryAt > round.now) {
    const seconds = Math.ceil((trouble.retryAt - round.now) / 1000);
    wait(missing, `Backing off after a failure; the next try is in ${seconds} s.`, false);
    return NOTHING_STARTED;
  }
  // The fault may be the machine's: a full disk, a missing driver.
  const avoid = trouble?.failedStarts ? trouble.agentId : undefined;
  const placements = round.capacity.place(spec.resources, missing, staying, avoid, spec.uses);
  for (const placement of placements) {
    const { id, build } = release;
    round.actions.push({ type: 'start', application, release: id, build, spec, ...placement });
  }
  const unplaced = missing - placements.length;
  if (unplaced > 0) wait(unplaced, round.capacity.explainNoRoom(spec.resources, spec.uses), true);
  return { started: placements.length, unplaced };
}

/** Stops a group's surplus, hands over from agents that are leaving, and updates those that stay. */
function trim({ release, spec, target, staying, leaving }: Group, round: Round): void {
  stop(chooseReplicasToStop(staying, staying.length - target), 'Scaling down', round);
  const stillNeeded = Math.max(0, target - staying.filter(isRunning).length);
  const relieved = [...leaving.filter(isStarting), ...leaving.filter(isRunning).slice(stillNeeded)];
  stop(relieved, 'Its node is shutting down', round);
  for (const { order } of [...staying, ...leaving]) {
    if (order.spec === spec && order.release === release.id) continue;
    round.actions.push({ type: 'respec', replica: order.id, spec, release: release.id });
  }
}

/**
 * Booting replicas go first: they serve nothing yet, and a ready one took a model load to get. Next
 * are those of an agent that was lost, whose work has moved, and then those that crowd one agent.
 */
function chooseReplicasToStop(replicas: readonly Replica[], count: number): Replica[] {
  if (count <= 0) return [];
  const onAgent = new Map<string, number>();
  return replicas
    .toSorted((a, b) => a.orderedAt - b.orderedAt)
    .map((replica, age) => {
      const crowding = onAgent.get(replica.agentId) ?? 0;
      onAgent.set(replica.agentId, crowding + 1);
      return {
        replica,
        crowding,
        age,
        ready: Number(isRunning(replica)),
        returned: Number(replica.returned),
      };
    })
    .sort(
      (a, b) =>
        a.ready - b.ready || b.returned - a.returned || b.crowding - a.crowding || b.age - a.age,
    )
    .slice(0, count)
    .map(({ replica }) => replica);
}

/** A replica runs on until those of its build that could call it have gone. */
function stopCallersFirst(replicas: readonly Replica[], reason: string, round: Round): void {
  const shallowest = new Map<string, number>();
  for (const { build, spec } of replicas.map(({ order }) => order)) {
    shallowest.set(build.id, Math.min(spec.depth, shallowest.get(build.id) ?? spec.depth));
  }
  const free = ({ order }: Replica): boolean => order.spec.depth === shallowest.get(order.build.id);
  stop(
    replicas.filter((replica) => isStarting(replica) || free(replica)),
    reason,
    round,
  );
}

function stop(replicas: readonly Replica[], reason: string, { actions }: Round): void {
  for (const replica of replicas) {
    if (!isStopping(replica)) actions.push({ type: 'stop', replica: replica.order.id, reason });
  }
}

function isLeaving({ agentId }: Replica, { world }: Round): boolean {
  return world.agents.get(agentId)?.draining === true;
}
