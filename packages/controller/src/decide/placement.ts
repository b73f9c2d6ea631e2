import { FEATURES, type Feature } from '@troupe/protocol/control/features';
import type { Agent, Replica } from './world.js';
import { isStopping } from './world.js';

/** Ten shares of 0.1 must fit in 1. */
const ROUNDING = 1e-9;

type Resources = Record<string, number>;

interface Room {
  agent: Agent;
  replicas: number;
  free: Resources;
  /** The free share of each GPU. Two halves on different GPUs do not make a whole. */
  freeGpus: number[];
}

export interface Placement {
  agentId: string;
  gpus: number[];
}

/** The free room on each agent. It shrinks as one round of decisions places replicas. */
export class Capacity {
  readonly #rooms = new Map<string, Room>();
  readonly #draining: Replica[] = [];

  /** A replica holds its resources until its process has gone. */
  constructor(agents: Iterable<Agent>, replicas: Iterable<Replica>) {
    for (const agent of agents) {
      if (agent.draining) continue;
      const freeGpus = new Array<number>(Math.floor(agent.resources.gpu ?? 0)).fill(1);
      this.#rooms.set(agent.id, { agent, replicas: 0, free: { ...agent.resources }, freeGpus });
    }
    for (const replica of replicas) {
      const room = this.#rooms.get(replica.agentId);
      if (!room) continue;
      take(room, replica.order.spec.resources, replica.order.gpus);
      if (isStopping(replica)) this.#draining.push(replica);
    }
  }

  /**
   * Places up to `count` replicas, each on an agent with the fewest of its `siblings`, so that a lost
   * agent takes the least with it. `avoid` is used only if nothing else fits.
   */
  place(
    needs: Resources,
    count: number,
    siblings: readonly Replica[],
    avoid?: string,
    uses: readonly Feature[] = [],
  ): Placement[] {
    const held = new Map<string, number>();
    for (const { agentId } of siblings) held.set(agentId, (held.get(agentId) ?? 0) + 1);
    const rooms = this.#roomsFor(uses).sort((a, b) => a.replicas - b.replicas);
    const placements: Placement[] = [];
    const fill = (candidates: Room[]): void => {
      let open = candidates;
      // Every agent is brought up to `level` siblings before any gets more than that.
      for (let level = 0; open.length > 0 && placements.length < count; level++) {
        open = open.filter((room) => {
          if ((held.get(room.agent.id) ?? 0) > level || placements.length === count) return true;
          const gpus = fit(room, needs);
          if (gpus) placements.push({ agentId: room.agent.id, gpus });
          if (gpus) take(room, needs, gpus);
          return gpus !== undefined;
        });
      }
    };
    fill(rooms.filter(({ agent }) => agent.id !== avoid));
    fill(rooms.filter(({ agent }) => agent.id === avoid));
    return placements;
  }

  fitsOn(agentId: string, needs: Resources): boolean {
    const room = this.#rooms.get(agentId);
    return room !== undefined && fit(room, needs) !== undefined;
  }

  explainNoRoom(needs: Resources, uses: readonly Feature[] = []): string {
    if (this.#rooms.size === 0) return 'No node is available. Start one with `troupe agent`.';
    if (this.#roomsFor(uses).length === 0) {
      const titles = uses.map((feature) => FEATURES[feature].title).join(' and ');
      return `No node's Troupe can run ${titles}. Upgrade the agents.`;
    }
    const wanted = Object.entries(needs).map(([name, amount]) => `${name}=${amount}`);
    const holder = this.#draining.find(({ order }) =>
      Object.keys(order.spec.resources).some((name) => Object.hasOwn(needs, name)),
    );
    const advice = holder
      ? `${holder.order.id} holds its share until it has drained.`
      : 'An agent offers them with --resources.';
    return `No node has ${wanted.join(', ')} free. ${advice}`;
  }

  #roomsFor(uses: readonly Feature[]): Room[] {
    return [...this.#rooms.values()].filter(
      ({ agent }) => !agent.lacks?.some((feature) => uses.includes(feature)),
    );
  }
}

/** The GPUs to use, or undefined if the replica does not fit. */
function fit({ free, freeGpus }: Room, needs: Resources): number[] | undefined {
  for (const [name, amount] of Object.entries(needs)) {
    if (!Object.hasOwn(free, name) || (free[name] as number) + ROUNDING < amount) return undefined;
  }
  const { gpu = 0 } = needs;
  if (gpu === 0) return [];
  // The fullest GPU that has room, which keeps whole ones free for those that need them.
  const usable = [...freeGpus.entries()]
    .filter(([, share]) => share + ROUNDING >= Math.min(gpu, 1))
    .sort(([, a], [, b]) => a - b)
    .map(([index]) => index);
  return usable.length >= Math.ceil(gpu) ? usable.slice(0, Math.ceil(gpu)) : undefined;
}

function take(room: Room, needs: Resources, gpus: readonly number[]): void {
  room.replicas++;
  for (const [name, amount] of Object.entries(needs)) (room.free[name] as number) -= amount;
  for (const index of gpus) (room.freeGpus[index] as number) -= Math.min(needs.gpu ?? 0, 1);
}
