// A move makes its deployment more even over the nodes, or else leaves that as it is and makes the
// nodes' totals more even. So no move undoes another, and moving comes to an end.
import type { Group } from '../groups.js';
import { Capacity } from '../placement.js';
import type { Action } from '../reconcile.js';
import {
  type Agent,
  groupBy,
  isRunning,
  isStopping,
  needsResources,
  type Observed,
  type Replica,
} from '../world.js';
import { type Candidate, hasRunFor, LATER, startSuccessor } from './replace.js';

/** How long a node must have been here to be given replicas; longer if it had been lost. */
const STEADY_MS = { joined: 15_000, returned: 45_000 };
/** Between one move and the next, in the whole cluster. */
export const PAUSE_MS = 5000;
/** A deployment whose new replicas keep failing is left where it works for this long. */
const AFTER_FAILURES_MS = 600_000;

interface Move {
  candidate: Candidate;
  replica: Replica;
  to: Agent;
  /** How many more of the deployment's replicas the node that it leaves has. */
  crowding: number;
}

/** Moves one replica from a crowded node to an emptier one, if the cluster is at rest. */
export function spreadOut(
  candidates: readonly Candidate[],
  world: Observed,
  capacity: Capacity,
  now: number,
): Action | undefined {
  const agents = [...world.agents.values()];
  // While a node hands over, the free room is for its replicas.
  if (agents.length < 2 || agents.some(({ draining }) => draining)) return undefined;
  const live = [...world.replicas.values()].filter((replica) => !isStopping(replica));
  const isFreshMove = (replica: Replica): boolean =>
    replica.replaces?.cause === 'spread' && !hasRunFor(replica, PAUSE_MS, now);
  if (live.some(isFreshMove)) return LATER;

  const steady = agents.filter(
    ({ joinedAt = 0, returned }) => now - joinedAt >= STEADY_MS[returned ? 'returned' : 'joined'],
  );
  const totals = groupBy(live, ({ agentId }) => agentId);
  const moves = candidates.flatMap((one) => findMove(one, steady, totals, capacity) ?? []);
  const [move] = moves
    .filter(({ candidate }) => isAtRest(candidate, now))
    .sort((a, b) => b.crowding - a.crowding);
  if (!move) return moves.length > 0 || steady.length < agents.length ? LATER : undefined;

  const { candidate, replica, to } = move;
  const room = new Capacity([to], world.replicas.values());
  const [placement] = room.place(candidate.group.spec.resources, 1, []);
  const why = `Node ${world.agents.get(replica.agentId)?.node} is more crowded than ${to.node}`;
  const replacement = { replica: replica.order.id, cause: 'spread', why } as const;
  return placement && startSuccessor(candidate, placement, replacement);
}

function findMove(
  candidate: Candidate,
  agents: readonly Agent[],
  totals: ReadonlyMap<string, readonly Replica[]>,
  capacity: Capacity,
): Move | undefined {
  const { spec, staying, trouble } = candidate.group;
  const own = groupBy(staying, ({ agentId }) => agentId);
  const held = (id: string): number => own.get(id)?.length ?? 0;
  const total = (id: string): number => totals.get(id)?.length ?? 0;
  const emptiestFirst = (a: string, b: string): number => held(a) - held(b) || total(a) - total(b);
  const from = [...own.keys()].sort(emptiestFirst).at(-1);
  if (from === undefined) return undefined;

  const helps = ({ id }: Agent): boolean => {
    const crowding = held(from) - held(id);
    // Replicas that hold resources have their share of a node, whoever else is there.
    return crowding > 1 || (crowding === 1 && !needsResources(spec) && total(from) - total(id) > 1);
  };
  const canRun = ({ id, lacks }: Agent): boolean =>
    capacity.fitsOn(id, spec.resources) && !lacks?.some((one) => spec.uses?.includes(one));
  const failedOn = ({ id }: Agent): number => Number(id === trouble?.agentId);
  const [to] = agents
    .filter((agent) => helps(agent) && canRun(agent))
    .sort((a, b) => failedOn(a) - failedOn(b) || emptiestFirst(a.id, b.id));
  const [replica] = (own.get(from) ?? []).toSorted((a, b) => a.report.ongoing - b.report.ongoing);
  return to && replica && { candidate, replica, to, crowding: held(from) - held(to.id) };
}

/** A move would take room from a rollout, and a cold replica would skew a canary's figures. */
function isAtRest({ record, group, replicas }: Candidate, now: number): boolean {
  if (record.next || record.canary || replicas.length !== group.target) return false;
  const isSettled = (one: Replica): boolean => isRunning(one) && hasRunFor(one, PAUSE_MS, now);
  return replicas.every(isSettled) && now >= mayMoveAt(group);
}

function mayMoveAt({ trouble }: Group): number {
  if (!trouble) return 0;
  const keepsFailing = trouble.failedStarts + trouble.earlyExits > 1;
  return trouble.retryAt + (keepsFailing ? AFTER_FAILURES_MS : PAUSE_MS);
}
