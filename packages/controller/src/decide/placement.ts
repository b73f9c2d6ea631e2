import type { Node, Replica } from './world.js';

/** Ten shares of 0.1 must fit in 1. */
const ROUNDING = 1e-9;

type Resources = Record<string, number>;

interface Room {
  node: Node;
  replicas: number;
  free: Resources;
  /** The free share of each GPU. Two halves on different GPUs do not make a whole. */
  freeGpus: number[];
}

export interface Placement {
  nodeId: string;
  gpus: number[];
}

/** The free room on each node. It shrinks as one round of decisions places replicas. */
export class Capacity {
  readonly #rooms = new Map<string, Room>();

  /** A replica holds its resources until its process has gone. */
  constructor(nodes: Iterable<Node>, replicas: Iterable<Replica>) {
    for (const node of nodes) {
      if (node.draining) continue;
      const freeGpus = new Array<number>(Math.floor(node.resources.gpu ?? 0)).fill(1);
      this.#rooms.set(node.id, { node, replicas: 0, free: { ...node.resources }, freeGpus });
    }
    for (const { nodeId, order } of replicas) {
      const room = this.#rooms.get(nodeId);
      if (room) take(room, order.spec.resources, order.gpus);
    }
  }

  /**
   * Places up to `count` replicas, each on a node with the fewest of its `siblings`, so that a lost
   * node takes the least with it. `avoid` is used only if nothing else fits.
   */
  place(
    needs: Resources,
    count: number,
    siblings: readonly Replica[],
    avoid?: string,
  ): Placement[] {
    const held = new Map<string, number>();
    for (const { nodeId } of siblings) held.set(nodeId, (held.get(nodeId) ?? 0) + 1);
    const rooms = [...this.#rooms.values()].sort((a, b) => a.replicas - b.replicas);
    const placements: Placement[] = [];
    const fill = (candidates: Room[]): void => {
      let open = candidates;
      // Like water: every node is brought up to one level before any goes above it.
      for (let level = 0; open.length > 0 && placements.length < count; level++) {
        open = open.filter((room) => {
          if ((held.get(room.node.id) ?? 0) > level || placements.length === count) return true;
          const gpus = fit(room, needs);
          if (gpus) placements.push({ nodeId: room.node.id, gpus });
          if (gpus) take(room, needs, gpus);
          return gpus !== undefined;
        });
      }
    };
    fill(rooms.filter(({ node }) => node.id !== avoid));
    fill(rooms.filter(({ node }) => node.id === avoid));
    return placements;
  }

  fitsOn(nodeId: string, needs: Resources): boolean {
    const room = this.#rooms.get(nodeId);
    return room !== undefined && fit(room, needs) !== undefined;
  }

  explainNoRoom(needs: Resources): string {
    if (this.#rooms.size === 0) return 'No node is available. Start one with `troupe agent`.';
    const wanted = Object.entries(needs).map(([name, amount]) => `${name}=${amount}`);
    return `No node has ${wanted.join(', ')} free. An agent offers them with --resources.`;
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
